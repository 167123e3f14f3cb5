"""Fit sklearn-genetic-opt, in its own environment. Print the seconds and the columns as JSON."""

import json
import sys
import time

import numpy as np
from sklearn.svm import SVC
from sklearn_genetic import GAFeatureSelectionCV
from threadpoolctl import threadpool_limits

arrays, model = np.load(sys.argv[1]), SVC(**json.loads(sys.argv[2]))
selector = GAFeatureSelectionCV(model, max_features=10, verbose=False, random_state=0)
with threadpool_limits(1):
    start_time = time.perf_counter()
    selector.fit(arrays["X"], arrays["y"])
    seconds = time.perf_counter() - start_time
columns = np.flatnonzero(selector.support_).tolist()
print(json.dumps([seconds, columns]))
