package io.github.shardedredis.benchmarks;

import java.io.IOException;
import java.util.List;

/**
 * What the servers can do for {@code redis-benchmark}, with as many commands in flight as
 * a row has threads.
 */
final class ServerLimit {

	private ServerLimit() {
	}

	static void run(Bench bench) throws IOException {
		try (Servers servers = new Servers(Contender.OURS, Setup.STANDARD)) {
			rate(servers.addresses(), "set", 1000);
			for (int inFlight : List.of(1, 8, 64, 200, 1000)) {
				List<Address> used = servers.addresses().subList(0, Math.min(inFlight, Setup.SHARDS));
				Rounds<Double> rates = Rounds.of(bench.settings().rounds(), () -> rate(used, "get", inFlight));
				bench.report()
					.row(Section.LIMIT)
					.cell("In flight", Format.count(inFlight))
					.cell("GETs/s", rates.describe(Double::doubleValue));
			}
		}
	}

	private static double rate(List<Address> servers, String command, int inFlight) {
		int pipeline = inFlight / servers.size();
		// About a third of a second's worth.
		int requests = pipeline * (1_000_000 / (inFlight + 60));
		Dataset data = Dataset.STANDARD;
		List<Tool> tools = servers.stream()
			.map((server) -> Tool.start("redis-benchmark", "-h", Address.HOST, "-p", server.port(), "-t", command, "-c",
					1, "-P", pipeline, "-n", requests, "-r", data.size() / Setup.SHARDS, "-d", data.valueBytes(),
					"--csv"))
			.toList();
		// The last line is "GET","rate",... All are done when the slowest is.
		return servers.size() * tools.stream()
			.map((tool) -> tool.output().lines().reduce((earlier, later) -> later).orElseThrow())
			.mapToDouble((line) -> Double.parseDouble(line.split("\"", -1)[3]))
			.min()
			.orElseThrow();
	}

}
