"""k-means with free centres for many points in many dimensions."""
