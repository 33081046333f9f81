"""Estimate a regressor's error on larger houses than it was trained on, and adapt it with 30 labels."""

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor

import shiftgauge as sg

rng = np.random.default_rng(0)


def houses(typical_area: float) -> tuple[pd.DataFrame, pd.Series]:
    area = rng.lognormal(np.log(typical_area), 0.3, 1500)
    rooms = np.round(area / 25 + rng.normal(0, 0.5, len(area)))
    X = pd.DataFrame({"area": area, "rooms": rooms, "age": rng.uniform(0, 80, len(area))})
    return X, 3000 * X["area"] * np.exp(-X["age"] / 200 + rng.normal(0, 0.1, len(X)))


training, source, (target, prices) = houses(90), houses(90), houses(150)
model = LGBMRegressor(verbose=-1).fit(*training)
labels = prices.sample(30, random_state=0)

without_labels = sg.assess(source, target, model=model).metrics["mae"].target
with_labels = sg.assess(source, target, labels=labels, model=model).metrics["mae"].target
for name, mae in (("without labels", without_labels), ("with 30 labels", with_labels)):
    print(f"Estimated MAE {name}: {mae.value:,.0f} ({mae.low:,.0f} to {mae.high:,.0f})")

adapted = sg.adapt(source, target, labels=labels, model=model)
true_mae, adapted_mae = ((each.predict(target) - prices).drop(labels.index).abs().mean() for each in (model, adapted))
print(f"True MAE: {true_mae:,.0f}. After adapting: {adapted_mae:,.0f}.")
