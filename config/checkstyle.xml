<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN" "https://checkstyle.org/dtds/configuration_1_3.dtd">
<module name="Checker">
	<module name="NewlineAtEndOfFile"/>
	<module name="FileLength">
		<property name="max" value="600"/>
	</module>
	<module name="SuppressionSingleFilter">
		<property name="files" value="[\\/]src[\\/]test[\\/]"/>
		<property name="checks" value="MissingJavadocType|HideUtilityClassConstructor"/>
	</module>
	<module name="TreeWalker">
		<module name="AvoidStarImport"/>
		<module name="RedundantImport"/>
		<module name="UnusedImports"/>
		<module name="io.spring.javaformat.checkstyle.check.SpringImportOrderCheck">
			<property name="projectRootPackage" value="io.github.shardedredis"/>
		</module>
		<module name="io.spring.javaformat.checkstyle.check.SpringLambdaCheck"/>
		<module name="RequireThis">
			<property name="checkMethods" value="false"/>
			<property name="validateOnlyOverlapping" value="false"/>
		</module>
		<module name="NeedBraces"/>
		<module name="EmptyCatchBlock"/>
		<module name="EqualsHashCode"/>
		<module name="FinalClass"/>
		<module name="InnerAssignment"/>
		<module name="MissingOverride"/>
		<module name="MissingJavadocType"/>
		<module name="ModifierOrder"/>
		<module name="MultipleVariableDeclarations"/>
		<module name="OneTopLevelClass"/>
		<module name="SimplifyBooleanExpression"/>
		<module name="SimplifyBooleanReturn"/>
		<module name="StringLiteralEquality"/>
		<module name="UnusedLocalVariable"/>
		<module name="UpperEll"/>
	</module>
</module>
