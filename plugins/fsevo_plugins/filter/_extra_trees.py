"""Impurity importances of extremely randomized trees (Geurts, Ernst and Wehenkel 2006).

The trees are never stored. On about 100 rows, scikit-learn's per-tree overhead would be most of a
default fit, which ranks the columns again in each validation fold.
"""

import numpy as np

from fsevo_plugins._compiled.lowlevel.jit import exact_kernel


@exact_kernel
def _draw_uniform(state: np.ndarray) -> float:
    """Advance the (1,) uint64 xorshift64 `state`, and return a float in [0, 1)."""
    bits = state[0]
    bits ^= bits << np.uint64(13)
    bits ^= bits >> np.uint64(7)
    bits ^= bits << np.uint64(17)
    state[0] = bits
    return (bits >> np.uint64(11)) * 2.0**-53


@exact_kernel
def add_tree_importances(
    inputs: np.ndarray,
    outputs: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    state: np.ndarray,
    rows: np.ndarray,
    features: np.ndarray,
    sums: np.ndarray,
    importances: np.ndarray,
) -> None:
    """Grow one tree to pure leaves, and add each split's impurity decrease to `importances`.

    Gini impurity is the variance of one-hot targets, so one criterion serves both tasks: row i's
    target vector is `values[i]` at index `outputs[i]`, and zero elsewhere.

    inputs : (n_inputs, n_rows)
    outputs, values, weights : (n_rows,); weights are positive
    state : (1,) nonzero uint64 random state
    rows, features : (n_rows,) and (n_inputs,) permutations, reordered in place
    sums : (2, n_outputs) scratch space, for a node and its left child
    importances : (n_inputs,)
    """
    candidate_count = max(1, int(len(features) ** 0.5))
    nodes = [(0, len(rows))]
    while nodes:
        start, end = nodes.pop()
        node_rows, node_weight, is_pure = rows[start:end], 0.0, True
        for k in range(sums.shape[1]):
            sums[0, k] = 0.0
        for row in node_rows:
            sums[0, outputs[row]] += weights[row] * values[row]
            node_weight += weights[row]
            is_pure &= outputs[row] == outputs[rows[start]] and values[row] == values[rows[start]]
        if is_pure:
            continue

        best_gain, best_feature, best_threshold = -1.0, features[0], 0.0
        for drawn in range(len(features)):
            if drawn >= candidate_count and best_gain >= 0:
                break
            other = drawn + int(_draw_uniform(state) * (len(features) - drawn))
            features[drawn], features[other] = features[other], features[drawn]
            feature = features[drawn]
            low = high = inputs[feature, rows[start]]
            for row in node_rows:
                low, high = min(low, inputs[feature, row]), max(high, inputs[feature, row])
            if low == high:
                continue
            threshold = low + _draw_uniform(state) * (high - low)
            threshold = threshold if threshold < high else low
            left_weight = gain = 0.0
            for k in range(sums.shape[1]):
                sums[1, k] = 0.0
            for row in node_rows:
                weight = weights[row] * (inputs[feature, row] <= threshold)
                sums[1, outputs[row]] += weight * values[row]
                left_weight += weight
            for k in range(sums.shape[1]):
                gain += (sums[1, k] - sums[0, k] * left_weight / node_weight) ** 2
            balance = left_weight * (node_weight - left_weight)
            gain = gain * node_weight / balance if balance > 0 else 0.0
            if gain > best_gain:
                best_gain, best_feature, best_threshold = gain, feature, threshold
        if best_gain < 0:  # every input is constant in this node
            continue

        importances[best_feature] += best_gain
        middle = start
        for index in range(start, end):
            if inputs[best_feature, rows[index]] <= best_threshold:
                rows[middle], rows[index] = rows[index], rows[middle]
                middle += 1
        nodes.append((start, middle))
        nodes.append((middle, end))
