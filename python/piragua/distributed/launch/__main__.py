from piragua.distributed.launch import launch

launch()
