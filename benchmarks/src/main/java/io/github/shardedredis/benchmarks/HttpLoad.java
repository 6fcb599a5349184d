package io.github.shardedredis.benchmarks;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.stream.Stream;

import org.HdrHistogram.Histogram;

/**
 * Requests from {@code h2load}, over HTTP/1.1. It cannot read a status that has no reason
 * phrase, as Tomcat's has none, so only the server can say which requests succeeded.
 *
 * @param server where they go
 */
record HttpLoad(Address server) {

	static final String TOOL = "h2load";

	/**
	 * So few that a reply within 50 ms never holds up the connection's next request. The
	 * tool would not count that wait.
	 */
	private static final int RATE_OF_A_CONNECTION = 20;

	/**
	 * Sends each connection's next request as soon as the last is answered.
	 */
	Outcome flatOut(int connections, long requests) {
		return run(connections, requests);
	}

	/**
	 * Sends about so many requests a second. Connections open a millisecond apart, so
	 * that their requests do not come in bursts.
	 */
	Outcome atRate(double rate, Duration length) {
		long connections = Math.max(1, Math.round(rate / RATE_OF_A_CONNECTION));
		long requestsOfEach = Math.max(2, length.toMillis() * RATE_OF_A_CONNECTION / 1000);
		Outcome outcome = run(connections, connections * requestsOfEach, "--rps=" + RATE_OF_A_CONNECTION, "--rate=1",
				"--rate-period=1ms");
		// The opening and closing of connections is not part of the rate. Any delay is.
		double seconds = outcome.seconds() - (connections - 1) / 1e3 + 1.0 / RATE_OF_A_CONNECTION;
		return new Outcome(outcome.requests(), seconds, outcome.p99Micros());
	}

	private Outcome run(long connections, long requests, String... options) {
		try {
			Path log = Files.createTempFile("bench-", ".tsv");
			try {
				Stream<String> always = Stream.of("--h1", "--clients=" + connections, "--requests=" + requests,
						"--log-file=" + log, "http://" + this.server + "/");
				Tool.start(TOOL, Stream.concat(Stream.of(options), always).toArray()).output();
				Outcome outcome = Outcome.of(Files.readAllLines(log));
				Check.equal(requests, outcome.requests());
				return outcome;
			}
			finally {
				Files.delete(log);
			}
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	/**
	 * How many requests were sent in how long, and their p99.
	 */
	record Outcome(long requests, double seconds, double p99Micros) {

		/**
		 * Reads the tool's log, whose lines give a request's start, status and latency.
		 */
		static Outcome of(List<String> log) {
			LongSummaryStatistics starts = new LongSummaryStatistics();
			Histogram latencies = new Histogram(2);
			for (String line : log) {
				String[] fields = line.split("\t", -1);
				starts.accept(Long.parseLong(fields[0]));
				latencies.recordValue(Long.parseLong(fields[2]));
			}
			return new Outcome(log.size(), (starts.getMax() - starts.getMin()) / 1e6,
					(double) latencies.getValueAtPercentile(99));
		}

		double rate() {
			return this.requests / this.seconds;
		}

	}

}
