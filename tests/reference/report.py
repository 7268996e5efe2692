"""Duersch and Catanach's algorithms, case by case and point by point, in NumPy's float64.

The symbols are the report's: U has columns, theta = tau z, and ``code`` is the triple of values r,
lengths and intrinsic variances. The departures listed in doc/discretized.rst are made here too.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.special import softmax
from torch.nn import functional

FARTHEST, LONGEST_STEP, REACH = 1.5, 2.0, 0.97


@dataclass
class Belief:
    z0: np.ndarray
    tau: np.ndarray
    U: np.ndarray
    delta: np.ndarray

    def distances(self, k):
        return np.minimum(np.sqrt(k + 1 / 2) / np.sqrt(1 + self.delta), FARTHEST)


def case_gradient(sizes, scale, x, label, weight):
    """Return the gradient, by theta, of one case's loss in a network of SiLU units."""

    def gradient(theta):
        theta = torch.tensor(theta, requires_grad=True)
        parameters, values = theta * torch.from_numpy(scale), torch.from_numpy(x)
        for i, (m, n) in enumerate(zip(sizes[1:], sizes, strict=False)):
            W, b, parameters = parameters.split([m * n, m, len(parameters) - m * n - m])
            values = W.view(m, n) @ (functional.silu(values) if i else values) + b
        (-weight * values.log_softmax(0)[label]).backward()
        return theta.grad.numpy()

    return gradient


def posterior_rb(code, belief, g0, C, c, z_hat):
    """Algorithm 1."""
    (r, lengths, _), U = code, belief.U
    R = r / belief.tau[:, None] - z_hat[:, None]
    g_hat = g0 + U @ C @ (U.T @ (z_hat - belief.z0)) - c
    h = np.maximum(((U @ C) * U).sum(axis=1), 0)
    return softmax(-(lengths + R * (g_hat[:, None] + R * h[:, None] / 2)), axis=1)


def moments(code, belief, q):
    """Algorithm 2, lines 5 and 6: the mean and the precision."""
    r, _, variances = code
    locations = r / belief.tau[:, None]
    mean = (locations * q).sum(axis=1)
    squares = variances / belief.tau[:, None] ** 2 + (locations - mean[:, None]) ** 2
    return mean, 1 / (squares * q).sum(axis=1)


def weak_gradient_as_printed(code, belief, g0, C, z_hat):
    """Algorithm 2, with its five Newton steps."""
    c = np.zeros_like(z_hat)
    for _ in range(5):
        mean, precision = moments(code, belief, posterior_rb(code, belief, g0, C, c, z_hat))
        c = c + (z_hat - mean) * precision
    return c, precision


def weak_gradient(code, belief, g0, C, z_hat):
    """Algorithm 2, solved to convergence."""

    def miss(c_i, i):
        return moments(code, belief, posterior_rb(code, belief, g0, C, c_i, z_hat))[0][i] - z_hat[i]

    c = np.array([brentq(miss, -1e4, 1e4, args=(i,)) for i in range(len(z_hat))])
    return c, moments(code, belief, posterior_rb(code, belief, g0, C, c, z_hat))[1]


def prior_alone(code, belief, weak):
    k = len(belief.delta)
    return weak(code, belief, np.zeros_like(belief.z0), np.zeros((k, k)), belief.z0)


def approximate_nlpo(code, belief, g0, C, weak=weak_gradient, n_steps=3):
    """Algorithm 3: return c0, d, W and delta."""
    U, k = belief.U, len(belief.delta)
    c, precision = weak(code, belief, g0, C, belief.z0)
    X = np.zeros((k, k))
    for j, distance in enumerate(belief.distances(k)):
        c_minus, precision_minus = weak(code, belief, g0, C, belief.z0 - U[:, j] * distance)
        c_plus, precision_plus = weak(code, belief, g0, C, belief.z0 + U[:, j] * distance)
        c, precision = c + c_minus + c_plus, precision + precision_minus + precision_plus
        X[:, j] = U.T @ (c_plus - c_minus) / (2 * distance)
    c0, precision, X = c / (2 * k + 1), precision / (2 * k + 1), (X + X.T) / 2
    d = least = prior_alone(code, belief, weak)[1]
    for _ in range(n_steps):
        delta, V = eigen(X - U.T @ (d[:, None] * U))
        W = U @ V
        s = d + W**2 @ delta - precision
        gamma = np.maximum(1 - (W**2).sum(axis=1) ** 2, 0.05)
        d = np.maximum(d - s / gamma, least)
    return c0, d, W, delta


def reparameterize(belief, C, c0, d, W, delta):
    """Section 2.7: return the belief, C and c0 after absorbing d into tau."""
    Q, R = np.linalg.qr(W / np.sqrt(d)[:, None])
    C = W.T @ belief.U @ C @ belief.U.T @ W
    delta, V = eigen(R @ np.diag(delta) @ R.T)
    belief = Belief(belief.z0 * np.sqrt(d), belief.tau / np.sqrt(d), Q @ V, delta)
    return belief, V.T @ R @ C @ R.T @ V, c0 / np.sqrt(d)


def explore_case(code, belief, gradient, alpha, share, damping, weak=weak_gradient):
    """Algorithm 4."""
    z0, tau, k = belief.z0, belief.tau, len(belief.delta)
    g, columns = tau * gradient(tau * z0), []
    for j in range(k + 1):
        if j == k:
            belief = extend(belief, g)
        distance = belief.distances(k + 1)[j]
        g_minus = tau * gradient(tau * (z0 - belief.U[:, j] * distance))
        g_plus = tau * gradient(tau * (z0 + belief.U[:, j] * distance))
        g = g + g_minus + g_plus
        columns.append((g_plus - g_minus) / (2 * distance))
    C = belief.U.T @ np.column_stack(columns)
    C[k] = C[:, k]
    belief = concentrate(belief, np.diag(belief.delta) + (1 - alpha) * (C + C.T) / 2, k)
    g = g / (2 * k + 3) + share * prior_alone(code, belief, weak)[0]
    return newton(code, belief, 3 / 2 * (1 - alpha) * g, k, damping)


def correct_case(belief, gradient):
    """Algorithm 5: return the case's g and C."""
    z0, tau, U, k = belief.z0, belief.tau, belief.U, len(belief.delta)
    g, C = tau * gradient(tau * z0), np.zeros((k, k))
    for j, distance in enumerate(belief.distances(k)):
        g_minus = tau * gradient(tau * (z0 - U[:, j] * distance))
        g_plus = tau * gradient(tau * (z0 + U[:, j] * distance))
        g = g + g_minus + g_plus
        C[:, j] = U.T @ (g_plus - g_minus) / (2 * distance)
    return g / (2 * k + 1), (C + C.T) / 2


def epoch(code, belief, C, cases, states, alpha, k):
    """Section 3: return the next belief and C. ``states`` are recent values of theta."""
    belief = concentrate(belief, np.diag(belief.delta) - (1 - alpha) * C, k)
    for gradient in cases:
        belief = explore_case(code, belief, gradient, alpha, 1 / len(cases), error(C))
    for theta in states:
        belief = extend(belief, theta / belief.tau - belief.z0)
    g0, C = map(sum, zip(*(correct_case(belief, gradient) for gradient in cases), strict=True))
    belief, C, c0 = reparameterize(belief, C, *approximate_nlpo(code, belief, g0, C))
    return newton(code, belief, c0 / 2, k, error(C)), C


def mean_map(code, belief, g0, C):
    """Appendix A.1: return c0, d, W and delta."""
    (r, lengths, _), U, k = code, belief.U, len(belief.delta)
    d = belief.tau**2 / (np.exp(-lengths) @ r**2)

    def weak(z_hat):
        mapped, _ = moments(code, belief, posterior_rb(code, belief, g0, C, 0, z_hat))
        return (d + np.diag(U @ C @ U.T)) * (z_hat - mapped)

    c, X = weak(belief.z0), np.zeros((k, k))
    for j, distance in enumerate(belief.distances(k)):
        c_minus, c_plus = (weak(belief.z0 + sign * U[:, j] * distance) for sign in (-1, 1))
        c = c + c_minus + c_plus
        X[:, j] = U.T @ (c_plus - c_minus) / (2 * distance)
    delta, V = eigen((X + X.T) / 2 - U.T @ (d[:, None] * U))
    return c / (2 * k + 1), d, U @ V, delta


def eigenvector_kernel(delta, centre, sign):
    """Appendix A.2: the precision and centre of one improper Gaussian of the difference."""
    shifted = (12 * delta * centre + sign * 6 * np.sqrt(1 + delta)) / (1 + 12 * delta)
    return (1 + 12 * delta) / 11, shifted


def principal_components(code, tau, U, delta, mu):
    """Appendix A.2: each u_j sigma_j, for the likelihood of centre mu and precision U delta U^T."""
    components = np.zeros_like(U)
    for j in range(len(delta)):
        for sign in (1, -1):
            precisions, centres = delta.copy(), U.T @ mu
            precisions[j], centres[j] = eigenvector_kernel(delta[j], centres[j], sign)
            z_hat = U @ (centres * precisions / (1 + precisions))
            belief = Belief(U @ centres, tau, U, precisions)
            q = posterior_rb(code, belief, 0, np.diag(precisions), 0, z_hat)
            components[:, j] += sign * moments(code, belief, q)[0]
    return components


def eigen(core):
    delta, V = np.linalg.eigh(core)
    return np.maximum(delta[::-1], 0), V[:, ::-1]


def concentrate(belief, core, k):
    delta, V = eigen(core)
    return replace(belief, U=belief.U @ V[:, :k], delta=delta[:k])


def extend(belief, direction):
    u = direction - belief.U @ (belief.U.T @ direction)
    U = np.column_stack([belief.U, u / np.linalg.norm(u)])
    return replace(belief, U=U, delta=np.append(belief.delta, belief.delta[-1]))


def error(C):
    return 2 * max(0, -np.linalg.eigvalsh(C)[0])


def newton(code, belief, g, k, damping):
    inside = belief.U.T @ g
    step = belief.U @ (inside / (1 + belief.delta + damping))
    step += (g - belief.U @ inside) / (1 + belief.delta[k - 1] + damping)
    step *= min(1, LONGEST_STEP / np.linalg.norm(step))
    limit = REACH * code[0][-1] / belief.tau
    return replace(belief, z0=np.clip(belief.z0 - step, -limit, limit))
