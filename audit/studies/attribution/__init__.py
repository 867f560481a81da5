"""Attribution: splits each group's score gap into feature contributions and an unexplained part."""
