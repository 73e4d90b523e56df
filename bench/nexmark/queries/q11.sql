-- How many bids each person makes in a session.
SELECT bidder, COUNT(*) AS bids, SESSION_START(ts, INTERVAL '10' SECOND) AS began, SESSION_END(ts, INTERVAL '10' SECOND) AS ended
FROM bid
GROUP BY bidder, SESSION(ts, INTERVAL '10' SECOND);
