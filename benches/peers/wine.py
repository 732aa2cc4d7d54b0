"""Saves the table of 178 wines that comes with scikit-learn (Aeberhard and Forina; UCI, CC BY 4.0)."""

import sys

import numpy as np
from sklearn.datasets import load_wine

if __name__ == "__main__":
    np.save(sys.argv[1], load_wine().data)
