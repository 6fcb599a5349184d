package io.github.shardedredis.test;

import java.nio.charset.StandardCharsets;
import java.time.Duration;

import org.jspecify.annotations.Nullable;

/**
 * The faults that apply to all links of a relay. Only the relay's thread touches them.
 */
final class RelayFaults {

	private long delayNanos;

	private boolean readsRequests = true;

	private @Nullable String cutTrigger;

	void delay(Duration delay) {
		this.delayNanos = delay.toNanos();
	}

	long delayNanos() {
		return this.delayNanos;
	}

	void readRequests(boolean read) {
		this.readsRequests = read;
	}

	boolean readsRequests() {
		return this.readsRequests;
	}

	void cutAfter(String text) {
		this.cutTrigger = new String(text.getBytes(StandardCharsets.UTF_8), StandardCharsets.ISO_8859_1);
	}

	/**
	 * Returns the bytes that cut a link, one to a character.
	 */
	@Nullable String cutTrigger() {
		return this.cutTrigger;
	}

	void clearCutTrigger() {
		this.cutTrigger = null;
	}

}
