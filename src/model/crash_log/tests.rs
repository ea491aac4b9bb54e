use super::cause_in;

#[test]
fn other_layouts_and_programs_give_theirs() {
    let chatter = |count| "2026-01-05 10:00:00 INFO  [main] Log:1 - Working\n".repeat(count);
    let old_error = "2026-01-05 09:00:00 ERROR [main] Log:1 - Lost a client\njava.io.IOException: Reset\n\tat a.B.c(B.java:1)\n";
    let cases = [
        (
            "2024-05-01 10:00:00,123 ERROR [KafkaServer id=0] Fatal error during startup (kafka.server.KafkaServer) [main]\n\
             kafka.common.InconsistentClusterIdException: The Cluster ID differs\n\tat kafka.A.b(A.scala:1)\n"
                .to_owned(),
            Some("Fatal error during startup: InconsistentClusterIdException: The Cluster ID differs"),
        ),
        (
            r#"{"log.level":"ERROR","message":"Exiting","error.stack_trace":"a.b.BadException: Broken\n\tat a.B.c(B.java:1)"}"#.to_owned(),
            Some("Exiting: BadException: Broken"),
        ),
        (
            format!("{old_error}{}[2026-01-05 10:00:01,000] ERROR Disk failed (kafka.log.LogManager)\n{}", chatter(80), chatter(30)),
            Some("Disk failed"),
        ),
        (format!("{old_error}{}", chatter(700)), None),
        (chatter(5), None),
        (format!("{old_error}{}2026-01-05 10:00:00 INFO Terminating due to signal SIGTERM\n", chatter(200)), None),
        (format!("{old_error}{}2026-01-05 10:00:00 WARN Not the leader, exiting\n", chatter(60)), Some("Not the leader, exiting")),
        (
            format!("2026-01-05 09:00:00 ERROR Fatal error\njava.io.IOException: Full\n{}2026-01-05 10:00:00 ERROR Exiting.\n", chatter(1100)),
            Some("Fatal error: IOException: Full"),
        ),
        (
            "2026-01-05 09:00:00 WARN Cannot connect\njava.net.UnknownHostException: c-1\n\tat a.B.c(B.java:1)\n".repeat(3)
                + "2026-01-05 10:00:00 ERROR Fatal error\njava.util.concurrent.CancellationException\n",
            Some("Fatal error. Before that: UnknownHostException: c-1"),
        ),
        (
            "INFO[0001] Running\ngzip: stdin: not in gzip format\ntar: Child returned status 1\ntar: Error is not recoverable\n\
             error building image: exit status 2\n".to_owned(),
            Some("gzip: stdin: not in gzip format"),
        ),
        (
            "# A fatal error has been detected by the JVM:\n#\n#  SIGSEGV (0xb)\n# Problematic frame:\n# C  [lib.so]\n# More\n".to_owned(),
            Some("SIGSEGV (0xb): C [lib.so]"),
        ),
        ("Terminating due to java.lang.OutOfMemoryError: Java heap space\n".to_owned(), Some("Terminating due to OutOfMemoryError: Java heap space")),
        (
            "\u{1b}[36mINFO\u{1b}[0m[0001] Pushing\nerror pushing image: UNAUTHORIZED\n".to_owned(),
            Some("error pushing image: UNAUTHORIZED"),
        ),
        ("+ exec java\nError occurred during initialization of VM\nToo small maximum heap\n".to_owned(), Some("Too small maximum heap")),
        ("Starting with:\nssl.keystore.password=hunter2\n".to_owned(), None),
        (
            "Exception in thread \"main\" java.sql.SQLException: No route to db?password=hunter2\n".to_owned(),
            Some("SQLException: No route to db?password=(masked)"),
        ),
    ];
    for (log, expected) in cases {
        assert_eq!(cause_in(&log).as_deref(), expected, "{log}");
    }
}
