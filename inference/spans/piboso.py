"""Labels each sentence of an abstract with the PIBOSO classes (Kim et al., BMC Bioinformatics 2011)."""

import torch
from torch import Tensor, nn

LABELS = ("population", "intervention", "background", "outcome", "study design", "other")
MEMORY = 128
POSITION_FEATURES = 3


class PibosoHead(nn.Module):
    """A BiLSTM over the sentences' vectors, so that each is judged with its neighbours and its place."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.2)
        self.context = nn.LSTM(width + POSITION_FEATURES, MEMORY, bidirectional=True)
        self.output = nn.Linear(width + 2 * MEMORY, len(LABELS))

    def forward(self, sentences: Tensor) -> Tensor:
        """One abstract's logits, by sentence and label."""
        number = torch.arange(len(sentences), device=sentences.device)
        position = torch.stack([number / len(number), 1 / (1 + number), 1 / (len(number) - number)], 1)
        context, _ = self.context(torch.cat([self.dropout(sentences), position], 1))
        return self.output(self.dropout(torch.cat([sentences, context], 1)))

    def probabilities(self, sentences: Tensor) -> list[dict[str, float]]:
        """For each sentence of one abstract, each label's probability."""
        rows = self(sentences).sigmoid().double().round(decimals=4).tolist()
        return [dict(zip(LABELS, row, strict=True)) for row in rows]
