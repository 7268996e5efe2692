"""The slides' updates as they are written, in NumPy, with dense matrices.

Each takes base noise of shape (K, ...) and ``gradient``, the derivative of the loss with its
penalty, and returns the next element. There is no momentum, and N is 1.
"""

import numpy as np
from scipy.linalg import expm
from scipy.optimize import minimize


def additive(g, noise, gradient, rate, width):
    return g - rate * gradient(g + width * noise).mean(0)


def multiplicative(g, noise, gradient, rate, temperature):
    theta = g * noise
    return g * np.exp(-rate * ((theta * gradient(theta)).mean(0) - temperature))


def affine(b, A, noise, gradient, rate, temperature, c_y, c_X):
    theta = b + A * noise
    U = ((theta - b) * gradient(theta)).mean(0) - temperature
    V = A * gradient(theta).mean(0)
    return b + c_X / c_y * A * (np.exp(-rate * U) - 1) / U * V, A * np.exp(-rate * U)


def affine_product(b, A, shift, stretch):
    """Multiply one element by the matrix exponential of one tangent."""
    matrix = np.array([[A, b], [0, 1]]) @ expm(np.array([[stretch, shift], [0, 0]]))
    return matrix[0, 1], matrix[0, 0]


def khan_rue(mean, precision, noise, gradient, rate, temperature):
    slope = gradient(mean + noise / np.sqrt(precision))
    curvature = (slope * noise).mean(0) * np.sqrt(precision)
    precision = (1 - rate) * precision + rate * curvature / temperature
    return mean - rate * slope.mean(0) / temperature / precision, precision


def skew_direction(thetas, gradients):
    Y = np.mean([G @ theta.T for theta, G in zip(thetas, gradients, strict=True)], axis=0)
    return (Y - Y.T) / 2


def cayley(Q, velocity):
    """Rotate Q by the n x n Cayley transform of the least skew matrix that gives it a velocity."""
    F = velocity - Q @ (Q.T @ velocity) / 2
    W, identity = F @ Q.T - Q @ F.T, np.eye(len(Q))
    return np.linalg.solve(identity - W / 2, (identity + W / 2) @ Q)


def polar(matrix):
    U, _, Vt = np.linalg.svd(matrix, full_matrices=False)
    return U @ Vt


def variational_softmax(X, y, weights, prior_deviation):
    """Give the means and deviations of the best diagonal Gaussian for two-class regression.

    Only the difference of the two logits matters, and it is Gaussian, so quadrature gives the
    bound. The two classes' means are opposite and their deviations equal; these are class 1's, the
    bias last.
    """
    inputs = np.column_stack([X, np.ones(len(X))])
    nodes, masses = np.polynomial.hermite_e.hermegauss(30)

    def bound(packed):
        mean, log_deviation = packed.reshape(2, -1)
        variance = np.exp(2 * log_deviation)
        margins = (2 * y - 1) * (
            2 * inputs @ mean + np.outer(nodes, (2 * inputs**2 @ variance) ** 0.5)
        )
        loss = masses @ np.logaddexp(0, -margins) @ weights / masses.sum()
        return loss + 2 * np.sum((mean**2 + variance) / (2 * prior_deviation**2) - log_deviation)

    mean, log_deviation = minimize(bound, np.zeros(2 * inputs.shape[1])).x.reshape(2, -1)
    return mean, np.exp(log_deviation)
