package io.github.shardedredis.demo;

/**
 * Ends the demo with a message and an exit status.
 */
final class DemoException extends RuntimeException {

	static final int FAILED = 1;

	private static final int BAD_USAGE = 2;

	private final int status;

	private DemoException(String message, int status) {
		super(message);
		this.status = status;
	}

	static DemoException failure(String message) {
		return new DemoException(message, FAILED);
	}

	static DemoException usage(String message) {
		return new DemoException(message + " See scripts/demo --help.", BAD_USAGE);
	}

	int status() {
		return this.status;
	}

}
