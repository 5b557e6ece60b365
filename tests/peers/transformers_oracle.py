"""The right answer for the transformers: Hugging Face's models, with PyTorch's DDP and AdamW.

Usage: transformers_oracle.py FOLDER small|published WORKLOAD...
Writes FOLDER/WORKLOAD/: the first weights, their logits in float32, and rank 0's tensors after
three steps in float64 on two ranks.
"""

import multiprocessing
import re
import shutil
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file

PUBLISHED = {"vit_b_16": "google/vit-base-patch16-224", "gpt2": "openai-community/gpt2"}
ADAMW = {"lr": 1e-3, "weight_decay": 0.1}
LAYERS, WIDTH, SIDE = 2, 128, 32
VOCABULARY, PADDING = 50_257, 47
RENAMES = [
    (r"^transformer\.|^vit\.(embeddings\.)?", ""),
    (r"^h\.|^encoder\.layer\.", "blocks."),
    (r"wte\.weight", "embedding.words"),
    (r"wpe\.weight|position_embeddings", "embedding.positions"),
    (r"cls_token", "embedding.class_token"),
    (r"patch_embeddings\.projection", "patches"),
    (r"ln_1|layernorm_before", "norm1"),
    (r"ln_2|layernorm_after", "norm2"),
    (r"ln_f|layernorm", "norm"),
    (r"attn\.c_attn|attention\.attention\.query", "qkv"),
    (r"attn\.c_proj|attention\.output\.dense", "proj"),
    (r"mlp\.c_fc|intermediate\.dense", "fc1"),
    (r"mlp\.c_proj|output\.dense", "fc2"),
    (r"classifier", "head"),
]


def own_form(file):
    """The tensors of a file that `transformers` wrote, in the names and shapes of our models."""
    stored, own = load_file(file), {}
    for name, tensor in stored.items():
        if re.search(r"\.(key|value)\.|\.attn\.bias$", name):
            continue
        if ".query." in name:
            tensor = torch.cat(
                [stored[name.replace("query", x)] for x in ("query", "key", "value")]
            )
        if ".c_" in name:
            tensor = tensor.t()
        if "wte" in name:
            tensor = torch.nn.functional.pad(tensor, (0, 0, 0, PADDING))
        for pattern, replacement in RENAMES:
            name = re.sub(pattern, replacement, name)
        own[name] = tensor
    return own


def make_batches(workload, size):
    """batches[rank][step]"""
    random = torch.Generator().manual_seed(2)

    def one():
        if workload == "gpt2":
            tokens = torch.randint(VOCABULARY, (2, 9), generator=random)
            return tokens[:, :-1].contiguous(), tokens[:, 1:].flatten()
        shape = (2, 3, SIDE, SIDE) if size == "small" else (1, 3, 224, 224)
        return torch.randn(shape, generator=random), torch.randint(
            1000, shape[:1], generator=random
        )

    return [[one() for _ in range(3)] for _ in range(2)]


def widened(inputs):
    return inputs.double() if inputs.is_floating_point() else inputs


def make_model(workload, size, folder):
    import transformers

    if workload == "gpt2":
        kind = transformers.GPT2LMHeadModel
        options = {"attn_pdrop": 0.0, "embd_pdrop": 0.0, "resid_pdrop": 0.0, "use_cache": False}
        small = {"n_layer": LAYERS, "n_embd": WIDTH, "n_head": WIDTH // 64}
    else:
        kind, options = transformers.ViTForImageClassification, {}
        small = {"num_hidden_layers": LAYERS, "hidden_size": WIDTH, "intermediate_size": 4 * WIDTH}
        small |= {"num_attention_heads": WIDTH // 64, "image_size": SIDE, "num_labels": 1000}
    if size == "published":
        from huggingface_hub import hf_hub_download

        folder.mkdir()
        file = hf_hub_download(PUBLISHED[workload], "model.safetensors")
        (folder / "model.safetensors").symlink_to(file)
        return kind.from_pretrained(PUBLISHED[workload], **options)
    torch.manual_seed(1)
    model = kind(kind.config_class(**small, **options))
    for tensor in model.parameters():
        # Away from the defaults, so that a tensor that is not loaded or not used shows.
        if tensor.dim() == 1:
            tensor.data += 0.1 * torch.randn_like(tensor)
    model.save_pretrained(folder)
    return model


def train(rank, model, batches, folder):
    store = f"file://{folder / 'store'}"
    torch.distributed.init_process_group("gloo", init_method=store, rank=rank, world_size=2)
    replica = torch.nn.parallel.DistributedDataParallel(model.double().train())
    optimizer = torch.optim.AdamW(model.parameters(), **ADAMW)
    for inputs, labels in batches[rank]:
        optimizer.zero_grad()
        logits = replica(widened(inputs)).logits.flatten(0, -2)
        loss = torch.nn.functional.cross_entropy(logits, labels)
        loss.backward()
        optimizer.step()
    torch.distributed.destroy_process_group()
    if rank > 0:
        return
    del optimizer, replica
    out = {"logits": logits.detach(), "loss": loss.detach()}
    for kind, part in (("parameter", "data"), ("gradient", "grad")):
        state = {name: getattr(tensor, part) for name, tensor in model.named_parameters()}
        model.save_pretrained(folder / kind, state_dict=state)
        own = own_form(folder / kind / "model.safetensors")
        out |= {f"{kind}.{name}": tensor for name, tensor in own.items()}
        shutil.rmtree(folder / kind)
    torch.save(out, folder / "trained.pt")


def main(root, size, *workloads):
    torch.set_num_threads(1)  # The ranks are forked, which saves importing everything again.
    for workload in workloads:
        folder, batches = Path(root) / workload, make_batches(workload, size)
        model = make_model(workload, size, folder)
        with torch.no_grad():
            torch.save(model.eval()(batches[0][0][0]).logits.flatten(0, -2), folder / "logits.pt")
        fork = multiprocessing.get_context("fork")
        ranks = [fork.Process(target=train, args=(rank, model, batches, folder)) for rank in (0, 1)]
        for rank in ranks:
            rank.start()
        for rank in ranks:
            rank.join()
        assert [rank.exitcode for rank in ranks] == [0, 0]


if __name__ == "__main__":
    main(*sys.argv[1:])
