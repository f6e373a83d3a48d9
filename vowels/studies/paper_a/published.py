"""Paper A's figures, in percent, as printed.

Features are in the order predictor, cepstrum, log area ratio, reflection. Conditions are clean speech and
30, 20, 10, 5 and 0 dB.
"""

import numpy as np

# Tables 1-4: (features, orders 2 to 20).
BY_ORDER = np.array(
    [
        [72.22, 75.00, 73.61, 75.00, 75.00, 79.16, 84.72, 83.33, 86.11, 80.55],
        [75.00, 73.61, 75.00, 75.00, 80.55, 88.88, 91.66, 87.50, 93.05, 83.33],
        [75.00, 77.77, 79.16, 84.72, 90.27, 94.44, 84.72, 80.55, 84.72, 83.33],
        [66.67, 70.83, 70.83, 77.77, 76.38, 77.77, 83.33, 83.33, 84.72, 79.16],
    ]
)
# Tables 5-7: (features, error goals 0.05 and 0.01).
UNPERTURBED = np.array([[93.05, 98.60], [100, 100], [98.6, 100], [91.66, 98.61]])
PERTURBED = np.array([[88.88, 97.22], [93.05, 95.83], [93.05, 98.61], [86.11, 94.44]])
DECREASE = np.array([[4.48, 1.39], [6.95, 4.17], [5.62, 1.39], [6.05, 4.22]])
# Table 8: (features, conditions).
NOISY = np.array(
    [
        [np.nan, 100, 95.83, 68.05, 51.39, 45.83],
        [np.nan, 100, 100, 100, 86.11, 77.78],
        [np.nan, 100, 100, 97.22, 84.72, 72.22],
        [np.nan, 100, 100, 90.28, 79.16, 54.17],
    ]
)
# Table 9: (MLP, RBF and PNN, conditions).
NETWORKS = np.array(
    [
        [100, 100, 100, 100, 86.11, 77.78],
        [100, 100, 100, 100, 91.67, 80.55],
        [100, 100, 100, 100, 93.05, 68.06],
    ]
)
# Table 10.
EQUAL = np.array([100, 100, 100, 100, 93.06, 68.06])
# Table 11: the weights, and (weights, conditions).
TRIPLETS = np.array([[3, 6, 1], [4, 5, 1], [5, 4, 1], [6, 2, 2], [7, 1, 2]]) / 10
RECOMMENDED = 1  # the row that the paper recommends
WEIGHTED = np.array(
    [
        [100, 100, 100, 100, 100, 77.78],
        [100, 100, 100, 100, 98.11, 80.56],
        [100, 100, 100, 100, 97.22, 80.56],
        [100, 100, 100, 100, 97.22, 77.78],
        [100, 100, 100, 100, 98.61, 77.78],
    ]
)
# Tables 12 and 13, which are equal.
VOTE = np.array([100, 100, 100, 100, 95.83, 80.56])
