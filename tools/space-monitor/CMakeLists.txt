space_helper(space-monitor LIBS egress)
