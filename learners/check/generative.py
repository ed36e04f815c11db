"""The counterparts that model each class's features: discriminant analysis and naive Bayes."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.covariance import empirical_covariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB, MultinomialNB

from learners.check.counterpart import Problem
from learners.compiled import Floats, Matrix

_MAX_GAUSSIANS = 200


def discriminant(problem: Problem) -> Any:
    covariance = _Covariance(problem.l2 / (len(problem.y) + problem.l2))
    shares = np.bincount(np.unique(problem.y, return_inverse=True)[1], problem.weights)
    priors = shares / shares.sum() if np.ptp(problem.weights) else None
    return LinearDiscriminantAnalysis("lsqr", priors=priors, covariance_estimator=covariance)


class _Covariance(BaseEstimator):  # type: ignore[misc]
    """Shrunk toward the identity itself, as the online learner's is."""

    def __init__(self, shrinkage: float) -> None:
        self.shrinkage = shrinkage

    def fit(self, x: Matrix) -> Self:
        identity = np.eye(x.shape[1])
        self.covariance_ = (1 - self.shrinkage) * empirical_covariance(
            x
        ) + self.shrinkage * identity
        return self


class NaiveBayes(BaseEstimator):  # type: ignore[misc]
    """Gaussian in the columns marked in `numbers`, and multinomial in the rest."""

    def __init__(self, numbers: Any, alpha: float) -> None:
        self.numbers, self.alpha = numbers, alpha

    def fit(self, x: Any, y: Floats, sample_weight: Floats | None = None) -> Self:
        x = sparse.csr_array(x)
        varying = np.flatnonzero(self.numbers & (x.max(0).toarray() > x.min(0).toarray()))
        commonest = np.argsort(-x.count_nonzero(0)[varying], kind="stable")
        self._columns = varying[commonest[:_MAX_GAUSSIANS]], np.flatnonzero(~self.numbers)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._log_priors = np.log(np.bincount(codes, sample_weight))
        even = np.full(len(self.classes_), 1 / len(self.classes_))
        self._models = GaussianNB(priors=even), MultinomialNB(alpha=self.alpha, class_prior=even)
        for model, part in self._parts(x):
            model.fit(part, y, sample_weight)
        return self

    def predict_proba(self, x: Any) -> Any:
        scores = np.tile(self._log_priors, (x.shape[0], 1))
        for model, part in self._parts(sparse.csr_array(x)):
            scores += model.predict_joint_log_proba(part)
        return softmax(scores, axis=1)

    def _parts(self, x: Any) -> list[tuple[Any, Any]]:
        numbers, others = self._columns
        parts = zip(self._models, (x[:, numbers].toarray(), abs(x[:, others])), strict=True)
        return [(model, part) for model, part in parts if part.shape[1]]
