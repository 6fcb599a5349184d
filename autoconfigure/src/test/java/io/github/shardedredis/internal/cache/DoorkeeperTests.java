package io.github.shardedredis.internal.cache;

import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Tests for {@link Doorkeeper}.
 */
class DoorkeeperTests {

	private final Doorkeeper doorkeeper = new Doorkeeper(2000);

	private final Random random = new Random(1);

	private List<Bytes> keys(int count) {
		return Stream.generate(() -> new Bytes(("key:" + this.random.nextLong()).getBytes(StandardCharsets.UTF_8)))
			.limit(count)
			.toList();
	}

	private long admitted(List<Bytes> keys, long now) {
		return keys.stream().filter((key) -> this.doorkeeper.admits(key, now)).count();
	}

	@Test
	void cacheWithRoomTakesEveryKey() {
		assertThat(admitted(keys(500), System.nanoTime())).isEqualTo(500);
	}

	@Test
	void fullCacheTakesFewKeysAtTheirFirstMissAndAllAtTheirSecond() {
		long now = System.nanoTime();
		this.doorkeeper.evicted();
		assertThat(admitted(keys(50_000), now)).isLessThan(2500);
		List<Bytes> repeated = keys(500);
		admitted(repeated, now);
		// It may start afresh once in between.
		admitted(repeated, now);
		assertThat(admitted(repeated, now)).isEqualTo(500);
	}

}
