//go:build linux

package main

import (
	"fmt"
	"slices"
)

// job is a row of the table.
type job struct {
	name  string
	query string // The first input that it names is the one whose rows are counted.
	sink  string // Its table's options; by default those of a blackhole.
	setup string // Statements that come before the query.
	files int    // Of the large input, if not the usual number.
	drive driver // By default, millrace run.
}

const stored = "ts, url, user_id, country, device, size"

const batchMode = "SET 'execution.runtime-mode' = 'batch';"

func windowed(window, sizes, keys, aggregates string) string {
	return fmt.Sprintf("SELECT window_end, %s, %s FROM TABLE(%s(TABLE views, DESCRIPTOR(ts), %s)) GROUP BY window_start, window_end, %[1]s",
		keys, aggregates, window, sizes)
}

func minutely(keys, aggregates string) string {
	return windowed("TUMBLE", "INTERVAL '1' MINUTE", keys, aggregates)
}

func ranked(window string, places int) string {
	return fmt.Sprintf("SELECT ts, user_id, url, size FROM (SELECT *, ROW_NUMBER() OVER (%s) AS place FROM views) WHERE place <= %d", window, places)
}

func matching(partition, rest string) string {
	return "SELECT * FROM views MATCH_RECOGNIZE (" + partition + " ORDER BY ts MEASURES A.size AS low, C.size AS high AFTER MATCH SKIP PAST LAST ROW " + rest + ")"
}

func jobs() []job {
	return slices.Concat(expressions, aggregations, orderings, joins, formats(), connectors, interfaces())
}

var expressions = []job{
	{name: "expr/filter", query: "SELECT ts, size FROM views WHERE size < 100 AND country <> 'AA'"},
	{name: "expr/arithmetic", query: "SELECT size * 3 + user_id, MOD(user_id, 7), SQRT(size), ROUND(size / 7e0, 2) FROM views"},
	{name: "expr/decimals", query: "SELECT price * 1.19, price / 3, ROUND(price, 1), CAST(price AS DOUBLE) FROM quoted"},
	{name: "expr/conditions", query: "SELECT CASE WHEN size < 1000 THEN 'small' WHEN country IN ('AA', 'BB', 'CC') THEN url ELSE device END FROM views"},
	{name: "expr/strings", query: "SELECT UPPER(url), CONCAT_WS('-', country, device), REPLACE(device, 'ice', ''), SUBSTRING(url, 3, 8), TRIM(url), LPAD(country, 5, '.') FROM views"},
	{name: "expr/regexps", query: "SELECT REGEXP_EXTRACT(url, '/([a-z]+)/([0-9]+)', 2), REGEXP_REPLACE(device, '[0-9]+', '#') FROM views"},
	{name: "expr/dates", query: "SELECT DATE_FORMAT(ts, 'yyyy/MM/dd HH:mm'), EXTRACT(DOW FROM ts), FLOOR(ts TO HOUR), TIMESTAMPADD(MONTH, 1, ts), FROM_UNIXTIME(size) FROM views"},
	{name: "expr/casts", query: "SELECT CAST(CAST(size AS STRING) AS DOUBLE), TO_TIMESTAMP(CAST(ts AS STRING)), CAST(size / 8e0 AS STRING) FROM views"},
	{name: "expr/hashes", query: "SELECT MD5(device), SHA256(device), TO_BASE64(url) FROM views"},
	{name: "expr/json", query: "SELECT JSON_VALUE(JSON_OBJECT('url' VALUE url, 'size' VALUE size), '$.url') FROM views"},
	{name: "expr/long strings", query: "SELECT REGEXP_EXTRACT(message, 'status=([0-9]+)', 1), CHAR_LENGTH(message) FROM logs WHERE LOWER(message) LIKE '%timeout%'"},
	{name: "expr/NULLs", query: "SELECT COALESCE(coupon, 'none'), price * shop, shop IS NULL FROM gaps"},
	{name: "expr/unnest", query: "SELECT ts, word FROM sentences CROSS JOIN UNNEST(SPLIT(line, ' ')) AS w (word)"},
}

var aggregations = []job{
	{name: "window/few keys", query: minutely("country", "COUNT(*), SUM(size), AVG(size), MIN(size)")},
	{name: "window/many keys", query: windowed("TUMBLE", "INTERVAL '1' DAY", "device", "COUNT(*), MAX(size)")},
	{name: "window/one hot key", query: minutely("IF(size < 90000, 0, user_id)", "COUNT(*), COUNT(DISTINCT device)")},
	{name: "window/many windows", query: windowed("TUMBLE", "INTERVAL '0.002' SECOND", "country", "COUNT(*)")},
	{name: "window/hop", query: windowed("HOP", "INTERVAL '10' SECOND, INTERVAL '5' MINUTE", "url", "COUNT(*), MAX(size)")},
	{name: "window/hop, distinct", query: windowed("HOP", "INTERVAL '1' MINUTE, INTERVAL '10' MINUTE", "country", "COUNT(DISTINCT user_id)")},
	{name: "window/cumulate", query: windowed("CUMULATE", "INTERVAL '10' SECOND, INTERVAL '1' HOUR", "url", "COUNT(*)")},
	{name: "window/cumulate, distinct", query: windowed("CUMULATE", "INTERVAL '10' SECOND, INTERVAL '1' HOUR", "country", "COUNT(DISTINCT user_id)")},
	// Its keys are as many in both inputs, or ten times the rows would make a hundred times the sessions.
	{name: "window/session", query: "SELECT size, COUNT(*) FROM TABLE(SESSION(TABLE views PARTITION BY size, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) " +
		"GROUP BY window_start, window_end, size"},
	{name: "window/statistics", query: minutely("country", "STDDEV_POP(size), APPROX_COUNT_DISTINCT(device), PERCENTILE(size, 0.9)")},
	{name: "window/strings", query: minutely("country", "MAX(device), LAST_VALUE(url), LISTAGG(url)")},
	{name: "group/few keys", query: "SELECT country, COUNT(*), SUM(CAST(size AS BIGINT)) FROM views GROUP BY country"},
	{name: "group/many keys", query: "SELECT device, COUNT(*), MAX(size) FROM views GROUP BY device"},
	{name: "group/distinct", query: "SELECT country, COUNT(DISTINCT user_id), COUNT(DISTINCT url) FILTER (WHERE size < 50000) FROM views GROUP BY country"},
	{name: "group/retracting", query: "SELECT n, COUNT(*), MAX(largest) FROM (SELECT COUNT(*) AS n, MAX(size) AS largest FROM views GROUP BY user_id) GROUP BY n"},
	{name: "group/rollup", query: "SELECT country, url, COUNT(*) FROM views GROUP BY ROLLUP (country, url)"},
	{name: "group/long keys", query: "SELECT message, COUNT(*) FROM logs GROUP BY message"},
	{name: "group/NULLs", query: "SELECT shop, coupon, SUM(price), COUNT(price) FROM gaps GROUP BY shop, coupon"},
}

var orderings = []job{
	{name: "rank/first row", query: ranked("PARTITION BY device ORDER BY ts", 1)},
	{name: "rank/last row", query: ranked("PARTITION BY user_id ORDER BY ts DESC", 1)},
	{name: "rank/top ten", query: ranked("PARTITION BY user_id ORDER BY size DESC", 10)},
	{name: "rank/top of updating", query: "SELECT user_id, COUNT(*) AS n FROM views GROUP BY user_id ORDER BY n DESC, user_id LIMIT 10"},
	{name: "rank/window", query: "SELECT url, size FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, country ORDER BY size DESC) AS place " +
		"FROM TABLE(TUMBLE(TABLE views, DESCRIPTOR(ts), INTERVAL '1' MINUTE))) WHERE place <= 3"},
	{name: "sort/by time", query: "SELECT ts, url FROM views ORDER BY ts"},
	{name: "sort/batch", query: "SELECT device, size FROM views ORDER BY device", setup: batchMode},
	{name: "over/rows", query: "SELECT AVG(size) OVER (PARTITION BY user_id ORDER BY ts ROWS 10 PRECEDING) FROM views"},
	{name: "over/range", query: "SELECT MAX(size) OVER (PARTITION BY user_id ORDER BY ts RANGE INTERVAL '1' MINUTE PRECEDING) FROM views"},
	{name: "over/lag", query: "SELECT LAG(url) OVER (PARTITION BY user_id ORDER BY ts) FROM views"},
	{name: "over/one key", query: "SELECT MAX(size) OVER (ORDER BY ts RANGE INTERVAL '1' HOUR PRECEDING) FROM views"},
	{name: "over/one key, by value", query: "SELECT COUNT(*) OVER (ORDER BY size RANGE BETWEEN 100 PRECEDING AND 100 FOLLOWING) FROM views", setup: batchMode},
	{name: "pattern/many keys", query: matching("PARTITION BY user_id", "PATTERN (A B+ C) DEFINE B AS B.size < A.size, C AS C.size >= A.size")},
	{name: "pattern/one key", query: matching("", "PATTERN (A B* C) WITHIN INTERVAL '1' MINUTE DEFINE A AS A.size < 1000, B AS B.size < 99990, C AS C.size >= 99990")},
}

const minutes = "CREATE VIEW minutes AS SELECT * FROM TABLE(TUMBLE(TABLE views, DESCRIPTOR(ts), INTERVAL '1' MINUTE));"

var joins = []job{
	{name: "join/lookup", query: "SELECT url, plan FROM views AS v JOIN users FOR SYSTEM_TIME AS OF v.proc AS u ON user_id = id"},
	{name: "join/temporal", query: "SELECT url, plan FROM views AS v JOIN users FOR SYSTEM_TIME AS OF v.ts AS u ON user_id = id"},
	{name: "join/interval", query: "SELECT url, plan FROM views AS v JOIN users AS u ON user_id = id AND v.ts BETWEEN u.ts AND u.ts + INTERVAL '1' MINUTE"},
	{name: "join/window", setup: minutes, query: "SELECT a.url, b.url AS other FROM minutes AS a JOIN minutes AS b " +
		"ON a.device = b.device AND a.window_start = b.window_start AND a.window_end = b.window_end AND a.size < b.size"},
	{name: "join/regular", query: "SELECT url, plan FROM views JOIN users ON user_id = id"},
	{name: "join/outer", query: "SELECT url, plan FROM views LEFT JOIN users ON user_id = id"},
	{name: "join/semi", query: "SELECT url FROM views WHERE user_id IN (SELECT id FROM users WHERE plan = 'team')"},
	{name: "join/one hot key", query: "SELECT url, plan FROM views JOIN users ON IF(size < 90000, 0, user_id) = id"},
}

func formats() []job {
	all := []job{
		{name: "read/csv", query: "SELECT " + stored + " FROM views"},
		{name: "read/one huge file", query: "SELECT " + stored + " FROM views", files: 1},
		{name: "read/ten thousand files", query: "SELECT " + stored + " FROM views", files: 10_000},
		{name: "read/quoted csv", query: "SELECT product, address, price FROM quoted"},
		{name: "read/nested json", query: "SELECT device, note, tags, extra FROM nested"},
		{name: "read/wide rows", query: "SELECT * FROM wide"},
		{name: "read/raw", query: "SELECT line FROM lines"},
	}
	for _, format := range []string{"json", "gzip", "zstd", "parquet", "avro", "debezium", "canal"} {
		in := inputs(shape{})["views_"+format]
		all = append(all, job{name: "read/" + format, query: "SELECT " + stored + " FROM views_" + format},
			job{name: "write/" + format, query: "SELECT " + stored + " FROM views", sink: files("out") + ", " + in.options + in.suffix})
	}
	return append(all,
		job{name: "write/csv", query: "SELECT " + stored + " FROM views", sink: files("out") + ", " + csv},
		job{name: "write/nested json", query: "SELECT device, note, tags, extra FROM nested", sink: files("out") + ", " + json},
		job{name: "write/wide rows", query: "SELECT * FROM wide", sink: files("out") + ", " + parquet},
		job{name: "write/updates", query: "SELECT user_id, COUNT(*) AS n FROM views GROUP BY user_id", sink: files("out") + ", 'output-mode' = 'update', " + json})
}

var connectors = []job{
	{name: "connector/stdin", query: "SELECT url, size FROM views", drive: throughStdin},
	{name: "connector/socket", query: "SELECT url, size FROM views", drive: throughSocket},
	{name: "connector/http", query: "SELECT url, size FROM views", drive: throughHTTP},
	{name: "connector/datagen", query: "SELECT url, size FROM views", drive: throughDatagen},
	{name: "connector/stdout", query: "SELECT url, size FROM views", sink: "'connector' = 'stdout', " + json},
	{name: "connector/print", query: "SELECT url, size FROM views", sink: "'connector' = 'print'"},
}

func interfaces() []job {
	all := []job{{name: "interface/node", query: minutely("url", "COUNT(*)"), drive: onNode(1)}}
	for _, workload := range [][2]string{{"wordcount", "sentences"}, {"pvuv", "views"}, {"sessions", "views"}} {
		for _, form := range []string{"sql", "frame", "typed"} {
			name := workload[0] + "/" + form
			all = append(all, job{name: "interface/" + name, query: workload[1], drive: inGo(name)})
		}
	}
	return all
}
