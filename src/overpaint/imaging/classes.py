"""COCO's 80 object classes in their usual order, and the 12 supercategories that they form."""

_MEMBERS = {
    "person": "person",
    "vehicle": "bicycle, car, motorcycle, airplane, bus, train, truck, boat",
    "outdoor": "traffic light, fire hydrant, stop sign, parking meter, bench",
    "animal": "bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe",
    "accessory": "backpack, umbrella, handbag, tie, suitcase",
    "sports": "frisbee, skis, snowboard, sports ball, kite, baseball bat, baseball glove, skateboard, surfboard, "
    "tennis racket",
    "kitchen": "bottle, wine glass, cup, fork, knife, spoon, bowl",
    "food": "banana, apple, sandwich, orange, broccoli, carrot, hot dog, pizza, donut, cake",
    "furniture": "chair, couch, potted plant, bed, dining table, toilet",
    "electronic": "tv, laptop, mouse, remote, keyboard, cell phone",
    "appliance": "microwave, oven, toaster, sink, refrigerator",
    "indoor": "book, clock, vase, scissors, teddy bear, hair drier, toothbrush",
}
SUPERCATEGORY_OF = {name: supercategory for supercategory, names in _MEMBERS.items() for name in names.split(", ")}
CLASSES = tuple(SUPERCATEGORY_OF)
_UNUSED_IDS = {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}
COCO_IDS = dict(zip(CLASSES, (id_ for id_ in range(1, 91) if id_ not in _UNUSED_IDS), strict=True))


def with_article(name: str) -> str:
    return f"a pair of {name}" if name in ("skis", "scissors") else f"{'an' if name[0] in 'aeiou' else 'a'} {name}"
