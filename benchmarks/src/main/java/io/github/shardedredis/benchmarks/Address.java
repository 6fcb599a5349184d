package io.github.shardedredis.benchmarks;

import java.io.Serializable;

/**
 * A port that the benchmark has opened on the loopback interface.
 */
record Address(int port) implements Serializable {

	static final String HOST = "127.0.0.1";

	@Override
	public String toString() {
		return HOST + ":" + this.port;
	}

}
