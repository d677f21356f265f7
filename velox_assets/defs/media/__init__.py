"""Walk videos and keypoint files, the pose model, and the features made from them."""
