from shop import rules


def may_return(kind, days):
    return kind not in rules.NEVER_RETURNED and days <= rules.RETURN_DAYS
