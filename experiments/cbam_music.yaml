extends: cbam_env
description: ResNet-18 with CBAM on OpenL3's music embeddings; has no size budget
features: {content: music}
