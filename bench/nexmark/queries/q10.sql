-- Every bid, with the day and the minute that name the folder it is written to.
SELECT auction, bidder, price, ts, extra, DATE_FORMAT(ts, 'yyyy-MM-dd') AS bid_day, DATE_FORMAT(ts, 'HH:mm') AS bid_minute FROM bid;
