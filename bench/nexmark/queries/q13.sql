-- Each bid with a label that is looked up in a file.
SELECT b.auction, b.bidder, b.price, b.ts, l.name
FROM bid b JOIN label FOR SYSTEM_TIME AS OF b.arrived AS l ON l.id = MOD(b.auction, 10000);
