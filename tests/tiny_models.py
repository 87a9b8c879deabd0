"""Real diffusers pipelines with tiny random weights. They show that a path runs, and nothing about its results."""

import functools

import torch

BLOCKS = {"down_block_types": ["DownEncoderBlock2D"] * 4, "up_block_types": ["UpDecoderBlock2D"] * 4}
TEXT = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def autoencoder(**options):
    from diffusers import AutoencoderKL

    return AutoencoderKL(block_out_channels=[8] * 4, norm_num_groups=4, **BLOCKS, **options)


def _clip():
    from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

    letters = [*"abcdefghijklmnopqrstuvwxyz"]
    tokens = ["<|startoftext|>", "<|endoftext|>", *letters, *(f"{letter}</w>" for letter in letters)]
    tokenizer = CLIPTokenizer({token: n for n, token in enumerate(tokens)}, [], model_max_length=77)
    config = CLIPTextConfig(vocab_size=len(tokens), bos_token_id=0, eos_token_id=1, pad_token_id=1, **TEXT)
    return {"tokenizer": tokenizer, "text_encoder": CLIPTextModel(config)}


def stable_diffusion(folder, kind="StableDiffusionInpaintPipeline", channels=9, prudish=False):
    """`prudish` adds a safety checker that objects to everything."""
    import diffusers
    from diffusers.pipelines.stable_diffusion import StableDiffusionSafetyChecker
    from transformers import CLIPConfig, CLIPImageProcessor

    torch.manual_seed(0)
    unet = diffusers.UNet2DConditionModel(
        in_channels=channels,
        block_out_channels=(8, 8),
        layers_per_block=1,
        norm_num_groups=4,
        sample_size=64,
        cross_attention_dim=16,
        attention_head_dim=2,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
    )
    safety = {"safety_checker": None, "feature_extractor": None, "requires_safety_checker": False}
    if prudish:
        checker = StableDiffusionSafetyChecker(CLIPConfig(text_config=TEXT, vision_config=TEXT, projection_dim=8))
        checker.concept_embeds_weights.fill_(-9)
        safety = {"safety_checker": checker, "feature_extractor": CLIPImageProcessor()}
    scheduler = diffusers.DDIMScheduler(steps_offset=1, clip_sample=False)
    getattr(diffusers, kind)(vae=autoencoder(), unet=unet, scheduler=scheduler, **_clip(), **safety).save_pretrained(
        folder
    )
    return str(folder)


def instruct_pix2pix(folder):
    return stable_diffusion(folder, "StableDiffusionInstructPix2PixPipeline", 8)


def flux_kontext(folder):
    import diffusers
    from transformers import T5Config, T5EncoderModel, T5Tokenizer

    torch.manual_seed(0)
    pieces = ["<pad>", "</s>", "<unk>", "\N{LOWER ONE EIGHTH BLOCK}", *"abcdefghijklmnopqrstuvwxyz"]
    diffusers.FluxKontextPipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(),
        vae=autoencoder(shift_factor=0.1),
        tokenizer_2=T5Tokenizer([(piece, 0.0) for piece in pieces], extra_ids=0),
        text_encoder_2=T5EncoderModel(T5Config(vocab_size=32, d_model=16, d_kv=4, d_ff=16, num_layers=1, num_heads=2)),
        transformer=diffusers.FluxTransformer2DModel(
            in_channels=16,
            num_layers=1,
            num_single_layers=1,
            attention_head_dim=16,
            num_attention_heads=1,
            joint_attention_dim=16,
            pooled_projection_dim=16,
            axes_dims_rope=[4, 4, 8],
        ),
        **_clip(),
    ).save_pretrained(folder)
    return str(folder)


@functools.cache
def vgg_stage(index, hardware):
    """One convolution, with as many channels as that stage of VGG16 has."""
    channels = (3, 64, 128, 256, 512, 512)[index : index + 2]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(index)
        return hardware.place(torch.nn.Sequential(torch.nn.Conv2d(*channels, 3, padding=1), torch.nn.ReLU()))
