"""A small training run, for whichever framework is installed. It writes its results to the current folder."""

import importlib.util
import json
import os

import numpy as np

x = np.linspace(-1, 1, 64, dtype="float32").reshape(-1, 1)
y = 3 * x + 1


def train_pytorch():
    import torch

    model = torch.nn.Linear(1, 1)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.2)
    for _ in range(100):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(model(torch.from_numpy(x)), torch.from_numpy(y)).backward()
        optimiser.step()
    torch.save(model.state_dict(), "model.pt")
    return torch.__version__, model(torch.ones(1, 1)).detach().numpy().item()


def train_tensorflow():
    import tensorflow as tf

    model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=(1,))])
    model.compile(optimizer="sgd", loss="mse")
    model.fit(x, y, epochs=25, batch_size=2, verbose=0)
    model.save("model.h5")
    loaded = tf.keras.models.load_model("model.h5", compile=False)
    return tf.__version__, loaded.predict(np.ones((1, 1), dtype="float32"), verbose=0).item()


version, prediction = train_pytorch() if importlib.util.find_spec("torch") else train_tensorflow()
with open("result.json", "w") as file:
    json.dump({"version": version, "prediction": prediction, "uid": os.getuid()}, file)
