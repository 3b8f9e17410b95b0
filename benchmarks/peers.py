"""What a user would run instead of us: python peers.py encode|audit PATH [PROBABILITIES]."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def encode_texts(path):
    from sentence_transformers import SentenceTransformer

    table = pd.read_csv(path)
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    return model.encode(table["text"].tolist()), table["label"]


def encode_photos(folder):
    import torch
    from PIL import Image
    from transformers import AutoImageProcessor, AutoModel

    name, files, vectors = "facebook/dinov2-small", sorted(folder.glob("*/*")), []
    processor, model = AutoImageProcessor.from_pretrained(name), AutoModel.from_pretrained(name)
    with torch.inference_mode():
        for start in range(0, len(files), 32):
            images = [Image.open(file).convert("RGB") for file in files[start : start + 32]]
            vectors.append(model(**processor(images, return_tensors="pt")).pooler_output.numpy())
    return np.concatenate(vectors), [file.parent.name for file in files]


def encode(path):
    return encode_photos(path) if path.is_dir() else encode_texts(path)


def is_table(path):
    return path.is_file() and "text" not in pd.read_csv(path, nrows=1)


def features_of(table):
    """Standardised, with categories as 0 and 1, as Datalab's tutorial on tables has them."""
    features = pd.get_dummies(table.drop(columns="label"), drop_first=True).astype(float)
    features = features.fillna(features.median())
    return ((features - features.mean()) / features.std().replace(0, 1)).to_numpy(np.float32)


def held_out_probabilities(features, labels, by_trees=True):
    from sklearn.model_selection import cross_val_predict

    if by_trees:
        from sklearn.ensemble import HistGradientBoostingClassifier

        model = HistGradientBoostingClassifier()
    else:
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(max_iter=400)
    return cross_val_predict(model, features, labels, method="predict_proba")


def audit(path, probabilities=None):
    """Datalab's whole report, on five-fold probabilities. It saves the flags."""
    from cleanlab import Datalab

    if is_table(path):
        table = pd.read_csv(path)
        features, labels = features_of(table), table["label"]
    else:
        features, labels = encode(path)
    labels = np.unique(labels, return_inverse=True)[1]
    if probabilities:
        from cleanlab.filter import find_label_issues

        find_label_issues(labels, found := np.load(probabilities))
    else:
        found = held_out_probabilities(features, labels, is_table(path))
    lab = Datalab({"label": labels}, label_name="label")
    lab.find_issues(pred_probs=found, features=features)
    lab.report()
    np.save("flagged.npy", lab.get_issues("label")["is_label_issue"].to_numpy())


if __name__ == "__main__":
    {"encode": encode, "audit": audit}[sys.argv[1]](*map(Path, sys.argv[2:]))
