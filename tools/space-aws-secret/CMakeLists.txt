space_helper(space-aws-secret LIBS aws)
