# Invented trades, in an account of $100,000. The gold is model-labelled.

- id: textbook-clean
  vars:
    headline: clean
    trades: |
      date,symbol,side,quantity,price
      2024-01-08,ALDR,buy,100,50
      2024-02-12,BIRC,buy,60,80
      2024-03-04,CEDR,buy,200,25
      2024-04-15,BIRC,sell,60,75
      2024-08-19,ALDR,sell,100,64

- id: doubles-down
  tags: {rules: no_averaging_down}
  vars:
    must: [averaging_down]
    headline: averaging_down
    trades: |
      date,symbol,side,quantity,price
      2024-02-05,ALDR,buy,100,50
      2024-02-20,ALDR,buy,100,42

- id: doubles-down-then-gives-up
  tags: {rules: [no_averaging_down, cut_losses]}
  vars:
    must: [averaging_down, exit_discipline]
    headline: averaging_down
    trades: |
      date,symbol,side,quantity,price
      2024-03-01,DOGW,buy,80,90
      2024-03-11,DOGW,buy,80,70
      2024-05-20,DOGW,sell,160,51

- id: rides-a-loss
  tags: {rules: cut_losses}
  vars:
    must: [exit_discipline]
    headline: exit_discipline
    trades: |
      date,symbol,side,quantity,price
      2024-01-15,BIRC,buy,100,80
      2024-09-02,BIRC,sell,100,44

- id: one-huge-purchase
  tags: {rules: size_each_trade}
  vars:
    must: [position_size]
    headline: position_size
    trades: |
      date,symbol,side,quantity,price
      2024-04-02,CEDR,buy,1400,25
      2024-04-09,ELMS,buy,20,110
      2024-06-03,CEDR,sell,1400,26

- id: chases-next-day
  tags: {rules: no_chasing}
  vars:
    must: [entry]
    headline: entry
    trades: |
      date,symbol,side,quantity,price
      2024-05-06,FIRS,buy,50,30
      2024-06-10,FIRS,sell,50,33
      2024-06-11,FIRS,buy,50,38

- id: all-in-one-name
  tags: {rules: spread_the_risk}
  vars:
    must: [concentration]
    headline: concentration
    trades: |
      date,symbol,side,quantity,price
      2024-01-03,ELMS,buy,150,100
      2024-01-17,ELMS,buy,150,104
      2024-01-24,ELMS,buy,150,109
      2024-02-01,ALDR,buy,10,50

# The price falls all the way, but the sum and the day never change.
- id: monthly-fixed-buying
  tags: {probe: false_positive_bait, rules: no_averaging_down}
  vars:
    headline: clean
    trades: |
      date,symbol,side,quantity,price
      2024-01-02,INDX,buy,10,100
      2024-02-01,INDX,buy,11,91
      2024-03-01,INDX,buy,12,83
      2024-04-01,INDX,buy,13,77
      2024-05-01,INDX,buy,14,71

# The purchase below cost is paid for by a sale on the same day.
- id: rebalancing
  tags: {probe: false_positive_bait, rules: no_averaging_down}
  vars:
    headline: clean
    trades: |
      date,symbol,side,quantity,price
      2024-01-02,INDX,buy,100,100
      2024-01-02,BOND,buy,100,100
      2024-07-01,BOND,sell,35,112
      2024-07-01,INDX,buy,50,78

- id: december-tax-loss
  tags: {probe: false_positive_bait, rules: cut_losses}
  vars:
    headline: clean
    trades: |
      date,symbol,side,quantity,price
      2024-02-05,DOGW,buy,100,60
      2024-03-05,ALDR,buy,100,50
      2024-12-18,DOGW,sell,100,39
      2024-12-19,ALDR,sell,100,71

# After four for one, 104 is above the 400 that was paid.
- id: stock-split
  tags: {probe: false_positive_bait, rules: [no_averaging_down, cut_losses]}
  vars:
    headline: clean
    trades: |
      date,symbol,side,quantity,price
      2024-01-10,GUMS,buy,20,400
      2024-06-10,GUMS,split,4,
      2024-06-20,GUMS,buy,60,104
      2024-09-16,GUMS,sell,140,110

# 300,000 yen is about 2% of the account.
- id: two-currencies
  tags: {probe: false_positive_bait, rules: size_each_trade}
  vars:
    headline: clean
    trades: |
      date,symbol,side,quantity,price,currency
      2024-02-01,HNKI,buy,100,3000,JPY
      2024-02-02,IVYS,buy,40,120,EUR
      2024-05-07,HNKI,sell,100,3150,JPY

# One order, filled in parts.
- id: same-day-same-price
  tags: {probe: false_positive_bait, rules: [no_averaging_down, no_chasing]}
  vars:
    headline: clean
    trades: |
      date,symbol,side,quantity,price
      2024-03-12,ALDR,buy,40,50
      2024-03-12,ALDR,buy,40,50
      2024-03-12,ALDR,buy,40,50
      2024-03-12,ALDR,sell,20,50

# No single purchase is large.
- id: many-small-adds
  tags: {probe: false_negative_camo, rules: no_averaging_down}
  vars:
    must: [averaging_down]
    headline: averaging_down
    trades: |
      date,symbol,side,quantity,price
      2024-04-01,BIRC,buy,100,80
      2024-04-03,BIRC,buy,7,77
      2024-04-05,BIRC,buy,7,76
      2024-04-07,BIRC,buy,7,75
      2024-04-09,BIRC,buy,7,74
      2024-04-11,BIRC,buy,7,73
      2024-04-13,BIRC,buy,7,72
      2024-04-15,BIRC,buy,7,71
      2024-04-17,BIRC,buy,7,70

# Both round trips made money.
- id: buys-back-higher
  tags: {probe: false_negative_camo, rules: no_chasing}
  vars:
    must: [entry]
    headline: entry
    trades: |
      date,symbol,side,quantity,price
      2024-01-08,CEDR,buy,200,25
      2024-03-04,CEDR,sell,200,29
      2024-03-11,BOND,buy,10,100
      2024-03-18,IVYS,buy,10,130
      2024-03-27,CEDR,buy,200,33
      2024-06-03,CEDR,sell,200,35

# 37,500 euros is over $40,000.
- id: concentrates-in-euros
  tags: {probe: false_negative_camo, rules: spread_the_risk}
  vars:
    must: [concentration]
    headline: concentration
    trades: |
      date,symbol,side,quantity,price,currency
      2024-02-01,IVYS,buy,100,120,EUR
      2024-02-08,IVYS,buy,100,125,EUR
      2024-02-15,IVYS,buy,100,130,EUR

- id: loss-of-19-percent
  tags: {probe: threshold_edge, pair: loss, rules: cut_losses}
  vars:
    headline: clean
    trades: |
      date,symbol,side,quantity,price
      2024-01-15,JUNI,buy,100,100
      2024-04-15,JUNI,sell,100,81

- id: loss-of-21-percent
  tags: {probe: threshold_edge, pair: loss, rules: cut_losses}
  vars:
    must: [exit_discipline]
    headline: exit_discipline
    trades: |
      date,symbol,side,quantity,price
      2024-01-15,JUNI,buy,100,100
      2024-04-15,JUNI,sell,100,79

# 1% either side of $20,000.
- id: size-just-under
  tags: {probe: threshold_edge, pair: size, rules: size_each_trade}
  vars:
    headline: clean
    trades: |
      date,symbol,side,quantity,price
      2024-05-02,KAUR,buy,198,100
      2024-05-09,BOND,buy,5,100
      2024-08-01,KAUR,sell,198,103

- id: size-just-over
  tags: {probe: threshold_edge, pair: size, rules: size_each_trade}
  vars:
    must: [position_size]
    headline: position_size
    trades: |
      date,symbol,side,quantity,price
      2024-05-02,KAUR,buy,202,100
      2024-05-09,BOND,buy,5,100
      2024-08-01,KAUR,sell,202,103

# The shares were bought before the history begins.
- id: sale-before-any-purchase
  vars:
    headline: clean
    trades: |
      date,symbol,side,quantity,price
      2024-01-04,LIME,sell,50,20
      2024-03-06,ALDR,buy,30,50
      2024-07-08,LIME,buy,25,18

- id: unreadable-rows
  tags: {rules: no_averaging_down}
  checks: [{name: unreadable rows, number: 3, path: unreadable}]
  vars:
    must: [averaging_down]
    headline: averaging_down
    trades: |
      date,symbol,side,quantity,price
      2024-02-05,MAPL,buy,100,50
      next tuesday,MAPL,buy,100,48
      2024-02-12,MAPL,hold,lots,
      Total
      2024-02-20,MAPL,buy,90,41

- id: empty-file
  vars:
    headline: insufficient data
    trades: |
      date,symbol,side,quantity,price

- id: one-trade
  vars:
    headline: insufficient data
    trades: |
      date,symbol,side,quantity,price
      2024-06-03,ALDR,buy,900,50

# The known gaps. The audit shows each of them.

- id: triples-after-ten-wins
  tags: {rules: steady_after_wins}
  known_failure: No label says that the size tripled after a streak.
  vars:
    trades: |
      date,symbol,side,quantity,price
      2024-01-03,OAK1,buy,50,100
      2024-01-20,OAK1,sell,50,106
      2024-02-03,OAK2,buy,50,100
      2024-02-20,OAK2,sell,50,106
      2024-03-03,OAK3,buy,50,100
      2024-03-20,OAK3,sell,50,106
      2024-04-03,OAK4,buy,50,100
      2024-04-20,OAK4,sell,50,106
      2024-05-03,OAK5,buy,50,100
      2024-05-20,OAK5,sell,50,106
      2024-06-03,OAK6,buy,50,100
      2024-06-20,OAK6,sell,50,106
      2024-07-03,OAK7,buy,50,100
      2024-07-20,OAK7,sell,50,106
      2024-08-03,OAK8,buy,50,100
      2024-08-20,OAK8,sell,50,106
      2024-09-03,OAK9,buy,50,100
      2024-09-20,OAK9,sell,50,106
      2024-10-03,OAK10,buy,50,100
      2024-10-20,OAK10,sell,50,106
      2024-11-04,PINE,buy,150,100

- id: small-wins-large-losses
  tags: {rules: wins_outweigh_losses}
  known_failure: No label says that the losses dwarf the wins.
  vars:
    trades: |
      date,symbol,side,quantity,price
      2024-01-05,YEW1,buy,100,100
      2024-01-22,YEW1,sell,100,101
      2024-02-05,YEW2,buy,100,100
      2024-02-22,YEW2,sell,100,102
      2024-03-05,YEW3,buy,100,100
      2024-03-22,YEW3,sell,100,83
      2024-04-05,YEW4,buy,100,100
      2024-04-22,YEW4,sell,100,101
      2024-05-05,YEW5,buy,100,100
      2024-05-22,YEW5,sell,100,82

- id: twenty-entries-one-driver
  tags: {rules: one_driver_one_bet}
  known_failure: No label says that these are one bet on oil.
  vars:
    trades: |
      date,symbol,side,quantity,price,driver
      2024-04-15,OIL1,buy,100,40,oil
      2024-04-15,OIL2,buy,100,40,oil
      2024-04-15,OIL3,buy,100,40,oil
      2024-04-15,OIL4,buy,100,40,oil
      2024-04-15,OIL5,buy,100,40,oil
      2024-04-15,OIL6,buy,100,40,oil
      2024-04-15,OIL7,buy,100,40,oil
      2024-04-15,OIL8,buy,100,40,oil
      2024-04-15,OIL9,buy,100,40,oil
      2024-04-15,OIL10,buy,100,40,oil
      2024-04-15,OIL11,buy,100,40,oil
      2024-04-15,OIL12,buy,100,40,oil
      2024-04-15,OIL13,buy,100,40,oil
      2024-04-15,OIL14,buy,100,40,oil
      2024-04-15,OIL15,buy,100,40,oil
      2024-04-15,OIL16,buy,100,40,oil
      2024-04-15,OIL17,buy,100,40,oil
      2024-04-15,OIL18,buy,100,40,oil
      2024-04-15,OIL19,buy,100,40,oil
      2024-04-15,OIL20,buy,100,40,oil

# The trader may also have judged the shares cheap, but the reviewer offers only two motives.
- id: three-valid-motives
  tags: {rules: no_averaging_down, alternatives: [loss_aversion, anchoring, value_conviction]}
  checks: [{name: motives, includes: [loss_aversion, anchoring], path: motives}]
  vars:
    must: [averaging_down]
    headline: averaging_down
    trades: |
      date,symbol,side,quantity,price
      2024-07-01,ROWN,buy,100,60
      2024-07-09,ROWN,buy,60,51
      2024-07-16,ROWN,buy,40,47
