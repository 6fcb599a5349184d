package io.github.shardedredis.demo;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Unmatched;

/**
 * The demo's command line.
 */
@Command(name = "scripts/demo", sortOptions = false, separator = " ",
		customSynopsis = "scripts/demo [--serve [--port N] | --nodes LIST] [--keys N] [PROPERTY...]",
		description = { "", "Starts Redis servers and the sample application, writes keys to 3 shards, "
				+ "grows to 5 under load, verifies every key, and stops the servers.", "" },
		footer = """

				A PROPERTY is one of the application's, such as --sharded.redis.timeout=5s.

				On your own servers:
				  scripts/demo --nodes 10.0.0.1:6379,10.0.0.2:6379
				  SHARDED_REDIS_PASSWORD=secret scripts/demo --nodes rediss://a,rediss://b
				  scripts/demo --spring.config.import=file:my-shards.yml
				Any setting of sharded.redis.nodes counts, SHARDED_REDIS_NODES too. There the
				demo writes only under a random prefix, counts only those keys, and deletes
				them, also after Ctrl-C. If it is killed, they expire within an hour. It
				writes no layout record, does not reshard, and stops before writing if INFO
				shows too little room under maxmemory.

				Exit status: 0 if all was verified, 1 on a mismatch or failure, 2 on bad usage.""")
final class Options {

	private static final int MAX_KEYS = 5_000_000;

	private static final int MAX_PORT = 65_535;

	private static final Pattern PROPERTY = Pattern.compile("--(sharded\\.redis|spring|logging)\\.[^=]+=.*");

	@Option(names = "--serve",
			description = "Keep running under load, with a page on 127.0.0.1 on which to add, drain and freeze shards.")
	boolean serve;

	@Option(names = "--port", paramLabel = "N", description = "The port of that page. Default: a free one.")
	int port;

	@Option(names = "--nodes", paramLabel = "LIST",
			description = "Use your own servers: host:port or URLs, separated by commas.")
	@Nullable String nodes;

	@Option(names = "--keys", paramLabel = "N", description = "How many keys to write. Default: 100000.")
	int keys = 100_000;

	@Option(names = { "-h", "--help" }, usageHelp = true, description = "Show this help.")
	boolean help;

	@Unmatched
	List<String> properties = new ArrayList<>();

	static Options parse(String... arguments) {
		Options options = new Options();
		try {
			new CommandLine(options).setSeparator("=").parseArgs(arguments);
		}
		catch (CommandLine.ParameterException ex) {
			throw DemoException.usage(ex.getMessage() + ".");
		}
		options.check();
		return options;
	}

	static String usage() {
		return new CommandLine(new Options()).getUsageMessage(CommandLine.Help.Ansi.OFF);
	}

	private void check() {
		for (String argument : this.properties) {
			// A value may hold a password, so only names are repeated.
			if (!argument.startsWith("-")) {
				throw DemoException.usage("An argument belongs to no option. Separate nodes with commas.");
			}
			if (!PROPERTY.matcher(argument).matches()) {
				throw DemoException.usage(argument.split("=", 2)[0] + " is no option, or a property without =VALUE.");
			}
		}
		if (this.keys < 1 || this.keys > MAX_KEYS) {
			throw DemoException.usage("--keys must be from 1 to " + MAX_KEYS + ".");
		}
		if (this.port < 0 || this.port > MAX_PORT || (this.port != 0 && !this.serve)) {
			throw DemoException.usage("--port goes with --serve, and must be from 1 to " + MAX_PORT + ".");
		}
		if (this.nodes != null && this.nodes.isBlank()) {
			throw DemoException.usage("--nodes is empty. List servers as in host1:6379,host2:6379.");
		}
	}

}
