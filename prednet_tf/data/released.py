"""What the original's authors published: their processed KITTI frames and their trained weights."""

DATA_URL = "https://www.dropbox.com/s/rpwlnn6j39jjme4/kitti_data.zip?dl=1"
WEIGHTS_URL = "https://www.dropbox.com/s/iutxm0anhxqca0z/model_data_keras2.zip?dl=1"
WEIGHT_FILES = (
    "tensorflow_weights/prednet_kitti_weights.hdf5",
    "tensorflow_weights/prednet_kitti_weights-Lall.hdf5",
    "tensorflow_weights/prednet_kitti_weights-extrapfinetuned.hdf5",
    "prednet_kitti_model.json",
    "prednet_kitti_model-extrapfinetuned.json",
)
