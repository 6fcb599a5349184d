package io.github.shardedredis.reshard.chaos;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.Instance;
import io.github.shardedredis.reshard.Resharder;
import io.github.shardedredis.reshard.chaos.Step.Kind;
import io.github.shardedredis.test.RedisShards;
import io.github.shardedredis.test.Relay;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Takes a ring from three shards to five to two under a {@link Nemesis}, and checks that
 * each key behaved as on one server. {@code -Dchaos.seeds=1-50} runs more seeds. A
 * failure leaves the applications' logs and journals in the temporary directory.
 */
class ChaosTests {

	static final Duration PATIENCE = Duration.ofSeconds(120);

	@TempDir(cleanup = CleanupMode.ON_SUCCESS)
	Path directory;

	static LongStream seeds() {
		return Arrays.stream(System.getProperty("chaos.seeds", "1-2").split(",")).flatMapToLong((range) -> {
			String[] ends = range.trim().split("-");
			return LongStream.rangeClosed(Long.parseLong(ends[0]), Long.parseLong(ends[ends.length - 1]));
		});
	}

	@ParameterizedTest(name = "seed {0}")
	@MethodSource("seeds")
	void everyKeyIsLinearizable(long seed) throws Exception {
		// Mixed, since the first draws from neighbouring seeds are much alike.
		Random random = new Random(new SplittableRandom(seed).nextLong());
		long origin = System.nanoTime();
		try (RedisShards shards = RedisShards.start(5);
				Journal journal = new Journal(this.directory.resolve("test.journal"))) {
			String faults = reshardUnderFaults(shards, journal, random);
			try (Instance reader = Instance.of(shards.servers()).start()) {
				new Workload(reader.template(), journal, "reader", 0).onEveryKey(Kind.GET, Kind.LRANGE);
				List<Event> history = history();
				long unknown = history.stream().filter((event) -> !event.isKnown()).count();
				System.out.printf("Seed %d: %d commands, %d unknown; %s%n", seed, history.size(), unknown, faults);
				List<String> violations = violations(history, origin);
				assertThat(violations.size())
					.withFailMessage(() -> "Seed %d: %d keys are not linearizable, such as %s%nSee %s".formatted(seed,
							violations.size(), violations.get(0), this.directory))
					.isZero();
				assertThat(history).filteredOn((event) -> event.isKnown() && event.caller().equals("reader"))
					.hasSize(2 * Workload.TAGS);
				assertThat(
						history.stream().filter((event) -> event.isKnown() && event.caller().startsWith("app")).count())
					.isGreaterThan(unknown);
				assertThat(reader.factory().getShardNames()).hasSize(2);
				assertThat(new Resharder(reader.factory()).audit().misplaced()).isZero();
			}
		}
	}

	private String reshardUnderFaults(RedisShards shards, Journal journal, Random random) throws Exception {
		List<Relay> relays = shards.servers().stream().map(Relay::to).toList();
		try (Jedis arbiter = shards.get(0).client();
				Nemesis nemesis = new Nemesis(random, this.directory, relays, arbiter)) {
			try (Instance first = Application.instance(relays.stream().limit(3).map(Relay::address).toList()).start()) {
				new Workload(first.template(), journal, "writer", random.nextLong()).onEveryKey(Kind.SET, Kind.RPUSH);
			}
			nemesis.run();
			return nemesis.toString();
		}
		finally {
			relays.forEach(Relay::close);
		}
	}

	private List<Event> history() throws IOException {
		List<Event> history = new ArrayList<>();
		try (DirectoryStream<Path> journals = Files.newDirectoryStream(this.directory, "*.journal")) {
			for (Path journal : journals) {
				history.addAll(Journal.read(journal));
			}
		}
		return history;
	}

	/** Returns the history of each key that has no explanation, the shortest first. */
	private static List<String> violations(List<Event> history, long origin) {
		return history.stream()
			.sorted(Comparator.comparingLong(Event::start))
			.collect(Collectors.groupingBy((event) -> event.step().key()))
			.values()
			.stream()
			.filter((events) -> !Linearizability.holds(events))
			.sorted(Comparator.comparingInt(List::size))
			.map((events) -> events.stream()
				.map((event) -> event.describe(origin))
				.collect(Collectors.joining("\n    ", events.get(0).step().key() + "\n    ", "")))
			.toList();
	}

}
