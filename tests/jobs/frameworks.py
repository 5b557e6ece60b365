"""Small real jobs in the training frameworks. The argument names one.

Each takes 16 updates of two batches of 4, from a data set that needs 10 ms a sample.
"""

import sys
import time

import torch
from torch import nn
from torch.utils.data import DataLoader

SAMPLES = 128


class SlowData(torch.utils.data.Dataset):
    def __init__(self, make, count=SAMPLES):
        self.make, self.count = make, count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        time.sleep(0.01)
        return self.make(index)


def vector(index):
    return torch.randn(16), index % 4


def huggingface():
    import transformers

    def sequence(_):
        tokens = torch.randint(50, (12,))
        return {"input_ids": tokens, "labels": tokens}

    shape = transformers.GPT2Config(vocab_size=50, n_positions=12, n_embd=16, n_layer=1, n_head=2)
    arguments = transformers.TrainingArguments(
        "checkpoints",
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
        num_train_epochs=1,
        eval_strategy="steps",
        eval_steps=10,
        save_steps=10,
        report_to=[],
    )
    transformers.Trainer(
        transformers.GPT2LMHeadModel(shape),
        arguments,
        train_dataset=SlowData(sequence),
        eval_dataset=SlowData(sequence, 32),
    ).train()


def lightning():
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(16, 4)

        def training_step(self, batch):
            return nn.functional.cross_entropy(self.layer(batch[0]), batch[1])

        def validation_step(self, batch):
            self.log("loss", self.training_step(batch))

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())

    trainer = lightning.Trainer(max_epochs=2, accumulate_grad_batches=2, logger=False, devices=1)
    trainer.fit(
        Module(), DataLoader(SlowData(vector, SAMPLES // 2), 4), DataLoader(SlowData(vector, 32), 4)
    )


def accelerate():
    from accelerate import Accelerator

    accelerator = Accelerator(gradient_accumulation_steps=2)
    model = nn.Linear(16, 4)
    data = SlowData(vector, SAMPLES * accelerator.num_processes)
    model, optimizer, loader = accelerator.prepare(
        model, torch.optim.AdamW(model.parameters()), DataLoader(data, 4)
    )
    for inputs, labels in loader:
        with accelerator.accumulate(model):
            accelerator.backward(nn.functional.cross_entropy(model(inputs), labels))
            optimizer.step()
            optimizer.zero_grad()
    accelerator.end_training()


def timm():
    """As in timm's train.py: its prefetching loader, optimizer and moving average."""
    import timm
    import timm.optim
    from PIL import Image

    class Pictures(SlowData):
        transform = None

        def __getitem__(self, index):
            return self.transform(super().__getitem__(index)), index % 4

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    data = Pictures(lambda index: Image.new("RGB", (40, 40), (index, 0, 0)))
    loader = timm.data.create_loader(
        data,
        (3, 32, 32),
        4,
        is_training=True,
        num_workers=0,
        persistent_workers=False,
        device=device,
    )
    model = timm.create_model("test_resnet", num_classes=4).to(device)
    optimizer = timm.optim.create_optimizer_v2(model, "lookahead_sgd", lr=0.01)
    average = timm.utils.ModelEmaV3(model)
    for index, (images, labels) in enumerate(loader):
        nn.functional.cross_entropy(model(images), labels).backward()
        if index % 2 == 1:
            optimizer.step()
            optimizer.zero_grad()
            average.update(model)


if __name__ == "__main__":
    torch.set_num_threads(1)
    globals()[sys.argv[1]]()
