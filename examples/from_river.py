"""The same model in River and in Headrace, on the phishing pages that River ships.

headrace serve &
python examples/from_river.py
"""

from river import datasets, linear_model, metrics, optim, preprocessing

from headrace import Client

# River: the model lives in this process, and the loop keeps the score.
model = preprocessing.StandardScaler() | linear_model.LogisticRegression(optim.SGD(0.01))
accuracy = metrics.Accuracy()
for x, y in datasets.Phishing():
    accuracy.update(y, model.predict_one(x))
    model.learn_one(x, y)
print(f"River:    accuracy {accuracy.get():.4f}")

# Headrace: the service holds the model, and scores each event before it learns it.
client = Client()
learner = {"kind": "logistic", "optimizer": "sgd", "rate": 0.01}
client.create("like-river", "binary", learner=learner, features={"scale": "standard"})
client.learn_many("like-river", datasets.Phishing(), producer="phishing")
print(f"Headrace: accuracy {client.metrics('like-river')['lifetime']['accuracy']:.4f}")

# With nothing to set up or tune.
client.create("phishing", "binary")
client.learn_many("phishing", datasets.Phishing(), producer="phishing")
print(f"Default:  accuracy {client.metrics('phishing')['lifetime']['accuracy']:.4f}")
