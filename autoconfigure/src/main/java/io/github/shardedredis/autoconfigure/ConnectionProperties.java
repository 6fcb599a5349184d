package io.github.shardedredis.autoconfigure;

import java.time.Duration;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.NestedConfigurationProperty;

/**
 * Connection settings. What a node leaves unset it takes from {@code sharded.redis}.
 */
public abstract class ConnectionProperties {

	/**
	 * Login username of the server.
	 */
	private @Nullable String username;

	/**
	 * Login password of the server.
	 */
	private @Nullable String password;

	/**
	 * Database index.
	 */
	private @Nullable Integer database;

	/**
	 * How long a server may stay silent before a command fails.
	 */
	private @Nullable Duration timeout;

	/**
	 * How long opening a connection may take.
	 */
	private @Nullable Duration connectTimeout;

	/**
	 * Start of the name that connections show in CLIENT LIST.
	 */
	private @Nullable String clientName;

	/**
	 * Whether concurrent callers share one socket to a shard.
	 */
	private @Nullable Boolean autoPipelining;

	/**
	 * Whether the keys of a shard that is down fail at once.
	 */
	private @Nullable Boolean breaker;

	@NestedConfigurationProperty
	private final Ssl ssl = new Ssl();

	@NestedConfigurationProperty
	private final Pool pool = new Pool();

	ConnectionProperties() {
	}

	public @Nullable String getUsername() {
		return this.username;
	}

	public void setUsername(@Nullable String username) {
		this.username = username;
	}

	public @Nullable String getPassword() {
		return this.password;
	}

	public void setPassword(@Nullable String password) {
		this.password = password;
	}

	public @Nullable Integer getDatabase() {
		return this.database;
	}

	public void setDatabase(@Nullable Integer database) {
		this.database = database;
	}

	public @Nullable Duration getTimeout() {
		return this.timeout;
	}

	public void setTimeout(@Nullable Duration timeout) {
		this.timeout = timeout;
	}

	public @Nullable Duration getConnectTimeout() {
		return this.connectTimeout;
	}

	public void setConnectTimeout(@Nullable Duration connectTimeout) {
		this.connectTimeout = connectTimeout;
	}

	public @Nullable String getClientName() {
		return this.clientName;
	}

	public void setClientName(@Nullable String clientName) {
		this.clientName = clientName;
	}

	public @Nullable Boolean getAutoPipelining() {
		return this.autoPipelining;
	}

	public void setAutoPipelining(@Nullable Boolean autoPipelining) {
		this.autoPipelining = autoPipelining;
	}

	public @Nullable Boolean getBreaker() {
		return this.breaker;
	}

	public void setBreaker(@Nullable Boolean breaker) {
		this.breaker = breaker;
	}

	public Ssl getSsl() {
		return this.ssl;
	}

	public Pool getPool() {
		return this.pool;
	}

	/**
	 * TLS settings.
	 */
	public static class Ssl {

		/**
		 * Whether to use TLS. On if a bundle is named or the URL starts with "rediss://".
		 */
		private @Nullable Boolean enabled;

		/**
		 * Name of the SSL bundle with the certificates to trust and the client's own.
		 * Without one, the JVM's defaults apply.
		 */
		private @Nullable String bundle;

		/**
		 * Whether the server's certificate must be issued for its host name.
		 */
		private @Nullable Boolean verifyHostname;

		public @Nullable Boolean getEnabled() {
			return this.enabled;
		}

		public void setEnabled(@Nullable Boolean enabled) {
			this.enabled = enabled;
		}

		public @Nullable String getBundle() {
			return this.bundle;
		}

		public void setBundle(@Nullable String bundle) {
			this.bundle = bundle;
		}

		public @Nullable Boolean getVerifyHostname() {
			return this.verifyHostname;
		}

		public void setVerifyHostname(@Nullable Boolean verifyHostname) {
			this.verifyHostname = verifyHostname;
		}

	}

	/**
	 * Limits on a shard's connections, beside the shared one.
	 */
	public static class Pool {

		/**
		 * Most pooled connections to a shard. They serve WATCH, large requests and,
		 * without auto-pipelining, every command.
		 */
		private @Nullable Integer maxActive;

		/**
		 * Most blocking commands that may wait on a shard at once.
		 */
		private @Nullable Integer maxBlocking;

		/**
		 * How long a caller waits for a pooled connection.
		 */
		private @Nullable Duration maxWait;

		public @Nullable Integer getMaxActive() {
			return this.maxActive;
		}

		public void setMaxActive(@Nullable Integer maxActive) {
			this.maxActive = maxActive;
		}

		public @Nullable Integer getMaxBlocking() {
			return this.maxBlocking;
		}

		public void setMaxBlocking(@Nullable Integer maxBlocking) {
			this.maxBlocking = maxBlocking;
		}

		public @Nullable Duration getMaxWait() {
			return this.maxWait;
		}

		public void setMaxWait(@Nullable Duration maxWait) {
			this.maxWait = maxWait;
		}

	}

}
