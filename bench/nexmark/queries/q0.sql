-- Every bid, unchanged: the cost of reading.
SELECT auction, bidder, price, ts, extra FROM bid;
