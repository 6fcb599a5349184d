package io.github.shardedredis.reshard.chaos;

import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import org.springframework.data.redis.core.RedisOperations;
import org.springframework.data.redis.core.script.RedisScript;
import org.springframework.util.Assert;

import io.github.shardedredis.reshard.Sessions;
import io.github.shardedredis.reshard.chaos.Step.Kind;
import io.github.shardedredis.topology.internal.Workers;

/**
 * One thread's random commands. Each tag has a number and a list. All callers work in one
 * narrow window that slides over the tags, so they keep colliding on keys that have not
 * moved yet.
 */
final class Workload {

	static final int TAGS = 1200;

	private static final int WINDOW = 8;

	private static final int BACKLOG = 40;

	private static final long NANOS_PER_TAG = TimeUnit.MILLISECONDS.toNanos(7);

	private static final List<Kind> ON_NUMBERS = List.of(Kind.GET, Kind.SET, Kind.INCR, Kind.INCR, Kind.DEL, Kind.DEL);

	private static final List<Kind> ON_LISTS = List.of(Kind.LRANGE, Kind.RPUSH, Kind.RPUSH, Kind.DEL, Kind.DEL);

	@SuppressWarnings("rawtypes")
	private static final RedisScript<List> SCRIPT = RedisScript.of("""
			local replies = {}
			for i, key in ipairs(KEYS) do
				local kind, argument = ARGV[2 * i - 1], ARGV[2 * i]
				local arguments = { SET = { argument }, RPUSH = { argument }, LRANGE = { 0, -1 } }
				local reply = redis.call(kind, key, unpack(arguments[kind] or {}))
				replies[i] = (kind == 'LRANGE' and table.concat(reply, ',')) or reply or ''
			end
			return replies""", List.class);

	private final RedisOperations<String, String> redis;

	private final Journal journal;

	private final String caller;

	private final Random random;

	private long position = System.nanoTime() / NANOS_PER_TAG;

	Workload(RedisOperations<String, String> redis, Journal journal, String caller, long seed) {
		this.redis = redis;
		this.journal = journal;
		this.caller = caller;
		this.random = new Random(seed);
	}

	/** Runs one step on every number, and another on every list. */
	void onEveryKey(Kind onNumber, Kind onList) {
		this.journal.record(this.caller,
				IntStream.range(0, TAGS)
					.boxed()
					.flatMap((tag) -> Stream.of(step(onNumber, tag, "number"), step(onList, tag, "list")))
					.toList(),
				this::pipelined);
	}

	void next() {
		catchUp();
		int tag = tag();
		switch (this.random.nextInt(8)) {
			case 0 -> this.journal.record(this.caller, List.of(step(tag), step(tag()), step(tag())), this::pipelined);
			case 1 -> this.journal.record(this.caller, List.of(step(tag), step(tag)), this::inTransaction);
			case 2 -> this.journal.record(this.caller, List.of(step(tag), step(tag)), this::inScript);
			default -> this.journal.record(this.caller, List.of(step(tag)),
					(steps) -> replies(steps, Collections.singletonList(send(steps.get(0)))));
		}
		Workers.pause(this.random.nextInt(4));
	}

	/**
	 * After standing still, works off the tags that went by. Others have used those, and
	 * this instance may not know yet that they moved.
	 */
	private void catchUp() {
		long now = System.nanoTime() / NANOS_PER_TAG;
		if (now - this.position > BACKLOG) {
			this.journal.record(this.caller,
					IntStream.range(0, BACKLOG).mapToObj((i) -> step(Math.floorMod(now - i, TAGS))).toList(),
					this::pipelined);
		}
		this.position = System.nanoTime() / NANOS_PER_TAG;
	}

	private int tag() {
		return Math.floorMod(System.nanoTime() / NANOS_PER_TAG + this.random.nextInt(WINDOW), TAGS);
	}

	private Step step(int tag) {
		boolean number = this.random.nextBoolean();
		List<Kind> kinds = number ? ON_NUMBERS : ON_LISTS;
		return step(kinds.get(this.random.nextInt(kinds.size())), tag, number ? "number" : "list");
	}

	private Step step(Kind kind, int tag, String type) {
		boolean writes = kind == Kind.SET || kind == Kind.RPUSH;
		return new Step(kind, "{" + tag + "}" + type, writes ? this.random.nextInt(1_000_000_000) : 0);
	}

	private Object send(Step step) {
		String argument = Long.toString(step.argument());
		return switch (step.kind()) {
			case GET -> this.redis.opsForValue().get(step.key());
			case SET -> {
				this.redis.opsForValue().set(step.key(), argument);
				yield Step.OK;
			}
			case INCR -> this.redis.opsForValue().increment(step.key());
			case DEL -> this.redis.delete(List.of(step.key()));
			case RPUSH -> this.redis.opsForList().rightPush(step.key(), argument);
			case LRANGE -> this.redis.opsForList().range(step.key(), 0, -1);
		};
	}

	private List<String> pipelined(List<Step> steps) {
		return replies(steps, this.redis.executePipelined(Sessions.of(() -> {
			steps.forEach(this::send);
			return null;
		})));
	}

	private List<String> inTransaction(List<Step> steps) {
		return replies(steps, this.redis.execute(Sessions.of(() -> {
			this.redis.multi();
			steps.forEach(this::send);
			return this.redis.exec();
		})));
	}

	private List<String> inScript(List<Step> steps) {
		return replies(steps, this.redis.execute(SCRIPT, steps.stream().map(Step::key).toList(),
				steps.stream().flatMap((step) -> Stream.of(step.kind().name(), "" + step.argument())).toArray()));
	}

	private static List<String> replies(List<Step> steps, List<?> results) {
		Assert.state(results.size() == steps.size(), () -> results + " are not the results of " + steps);
		return results.stream().map(Workload::text).map((text) -> text.isEmpty() ? Step.ABSENT : text).toList();
	}

	private static String text(Object result) {
		if (result instanceof List<?> list) {
			return list.stream().map(String::valueOf).collect(Collectors.joining(","));
		}
		return Boolean.TRUE.equals(result) ? Step.OK : Objects.toString(result, "");
	}

}
