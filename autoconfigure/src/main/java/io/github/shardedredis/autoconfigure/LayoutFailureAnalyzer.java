package io.github.shardedredis.autoconfigure;

import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

import io.github.shardedredis.topology.LayoutException;

/**
 * Explains why the configuration does not fit what the servers hold.
 */
class LayoutFailureAnalyzer extends AbstractFailureAnalyzer<LayoutException> {

	@Override
	protected FailureAnalysis analyze(Throwable rootFailure, LayoutException cause) {
		return new FailureAnalysis(cause.getProblem(), cause.getCure(), cause);
	}

}
