package cli

import "testing"

func TestAFilterSkipsPartitions(t *testing.T) {
	f := newFolder(t)
	f.write("in/dt=2024-03-01/n=1/a.csv", "1\n")
	f.write("in/dt=2024-03-02/n=2/a.csv", "20\n")
	f.write("in/dt=2024-03-02/n=__HIVE_DEFAULT_PARTITION__/a.csv", "300\n")
	f.write("in/dt=2024-03-03/n=0/a.csv", "broken\n")
	ask := func(query string) {
		f.write("job.sql", `SET 'execution.runtime-mode' = 'batch'; CREATE TABLE t (dt DATE, v INT, n INT) PARTITIONED BY (dt, n)
			WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv'); SELECT SUM(v) AS total FROM `+query)
	}
	for query, want := range map[string]string{
		"t WHERE dt < DATE '2024-03-03' AND v > 1": "320",
		"t WHERE n IS NULL OR n = 1":               "301",
		"t WHERE n <> 0 AND 4 / n = 2":             "20",
		"t WHERE v > 0 AND n = 9":                  "null",
		"(SELECT v FROM t WHERE n = 1 UNION ALL SELECT v FROM t WHERE DAYOFMONTH(dt) = 2)": "321",
	} {
		ask(query)
		wantText(t, &f.run(0).Out, `{"total":`+want+`}`)
	}
	for _, query := range []string{"t WHERE n = 1 OR v = 1", "(SELECT v FROM t WHERE n = 1 UNION ALL SELECT v FROM t)"} {
		ask(query)
		wantText(t, &f.run(exitFailed).Err, "broken")
	}
}
