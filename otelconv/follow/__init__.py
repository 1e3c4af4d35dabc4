"""`otelconv send --follow`: read logs as they are written, through rotations and restarts.

finder     the arguments -> families, each the files of one log
placement  which file holds which track now; a track is one file's text, wherever rotation has put it
family     reads a family's tracks in order
repeats    which of klog's files only repeat a less severe one
follower   takes turns among the families, and cuts what they read into rounds
rounds     delivers a round, then saves its positions
"""

from otelconv.follow.run import follow

__all__ = ["follow"]
