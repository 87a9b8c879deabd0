"""`hf:` detectors, through transformers on a tiny random classifier."""

import pytest
import torch
import transformers

import overpaint


def save_classifier(folder, labels, kind=transformers.ViTForImageClassification):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    kind(transformers.ViTConfig(id2label=dict(enumerate(labels)), initializer_range=0.5, **sizes)).save_pretrained(
        folder
    )
    transformers.ViTImageProcessor().save_pretrained(folder)
    return f"hf:{folder}"


@pytest.mark.parametrize(
    ("labels", "named", "ai"), [(["human", "AI"], [], "AI"), (["Fake", "not_fake"], [], "Fake"), (["a", "b"], "b", "b")]
)
def test_the_score_is_the_log_odds_of_the_stock_pipeline(tmp_path, astronaut, labels, named, ai):
    (result,) = overpaint.scan(astronaut, detector=save_classifier(tmp_path, labels), classifier={"ai_labels": named})
    stock = {row["label"]: row["score"] for row in transformers.pipeline("image-classification", tmp_path)(astronaut)}
    assert torch.tensor(result.score).sigmoid().item() == pytest.approx(stock[ai], abs=1e-4)
    assert result.verdict == "inconclusive"


def test_labels_that_say_nothing_are_not_guessed(tmp_path, astronaut):
    with pytest.raises(overpaint.SetupError, match=r"LABEL_0, LABEL_1.*classifier\.ai_labels"):
        overpaint.scan(astronaut, detector=save_classifier(tmp_path, ["LABEL_0", "LABEL_1"]))


def test_a_backbone_without_a_head_is_refused(tmp_path, astronaut):
    with pytest.raises(overpaint.SetupError, match="lacks the weights of a classifier"):
        overpaint.scan(astronaut, detector=save_classifier(tmp_path, ["real", "ai"], transformers.ViTModel))
