"""The semidefinite lower bound for k-means with free centres, which serves in many dimensions."""
