"""What a user would run instead of us: python peers.py encode|audit PATH."""

import sys
from pathlib import Path

import numpy as np


def encode_texts(path):
    import pandas as pd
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


def audit(path):
    """Wrong labels alone, from five-fold probabilities. We also find copies and make a page."""
    import pandas as pd
    from cleanlab.filter import find_label_issues
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    if path.is_dir() or "text" in pd.read_csv(path, nrows=1):
        (features, labels), model = encode(path), LogisticRegression(max_iter=400)
    else:
        table, model = pd.read_csv(path), HistGradientBoostingClassifier()
        features, labels = table.drop(columns="label"), table["label"]
    labels = np.unique(labels, return_inverse=True)[1]
    probabilities = cross_val_predict(model, features, labels, method="predict_proba")
    print(find_label_issues(labels, probabilities).sum())


if __name__ == "__main__":
    {"encode": encode, "audit": audit}[sys.argv[1]](Path(sys.argv[2]))
