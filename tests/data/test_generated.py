import numpy as np

from prednet_tf.data import demo_video


def test_the_labels_mark_where_the_faulty_video_departs_from_the_normal_one():
    normal, none = demo_video(64)
    faulty, labels = demo_video(60, faults=True)
    assert not none.any()
    assert np.flatnonzero(labels).tolist() == [*range(20, 32), 40]
    without_four = np.delete(normal, range(40, 44), axis=0)
    differs = np.flatnonzero((faulty != without_four).any(axis=(1, 2, 3)))
    assert differs.tolist() == list(range(20, 32))
