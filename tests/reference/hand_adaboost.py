"""AdaBoost as a student does it: exponentials, and each number reused as it was written down."""

import math


def by_hand(outputs, labels, rounds, write=lambda key, value: value, stop_at_zero=True):
    """`outputs` maps names to lists of ±1. `write(key, value)` returns what gets written."""
    size, sheet = len(labels), []
    weights, scores = [1 / size] * size, [0.0] * size
    for t in range(rounds):
        errors = {
            name: sum(w for w, h, y in zip(weights, said, labels, strict=True) if h != y)
            for name, said in outputs.items()
        }
        lowest = next(name for name in errors if errors[name] < min(errors.values()) + 1e-12)
        chosen = write((t, "chosen"), lowest)
        error = write((t, "error"), errors[chosen])
        if not 0 < error < 0.5 - 1e-12:
            break
        alpha = write((t, "alpha"), math.log((1 - error) / error) / 2)
        said = outputs[chosen]
        raw = [
            write((t, "unnormalised", i), weights[i] * math.exp(-alpha * labels[i] * said[i]))
            for i in range(size)
        ]
        z = write((t, "z"), sum(raw))
        weights = [write((t, "next_weights", i), raw[i] / z) for i in range(size)]
        scores = [score + alpha * h for score, h in zip(scores, said, strict=True)]
        sheet.append(
            {
                "chosen": chosen,
                "error": error,
                "alpha": alpha,
                "unnormalised": raw,
                "z": z,
                "next_weights": weights,
            }
        )
        if stop_at_zero and all(s * y > 1e-12 for s, y in zip(scores, labels, strict=True)):
            break
    return sheet
