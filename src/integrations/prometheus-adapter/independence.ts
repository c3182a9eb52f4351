import type { SyntaxNode } from '@lezer/common';
import { blankComments } from '../../sources/prometheus/lexer.ts';
import { parsePromql } from '../../sources/prometheus/syntax.ts';
import { MetricError } from '../../support/errors.ts';

// The names in these sets are those of the nodes in Prometheus's Lezer grammar.

const WRAPPERS = new Set([
  'PromQL',
  'ParenExpr',
  'UnaryExpr',
  'OffsetExpr',
  'StepInvariantExpr',
  'MatrixSelector',
  'SubqueryExpr',
]);

/** They keep the labels that they group by, and look at nothing outside a group. */
const AGGREGATIONS = new Set('Sum Avg Min Max Count Group Stddev Stdvar Quantile Topk Bottomk'.split(' '));

/** They work on one series or one histogram at a time, and keep its labels. */
const FUNCTIONS = new Set(
  `Rate Irate Increase Delta Idelta Deriv PredictLinear Changes Resets Timestamp
   AvgOverTime MinOverTime MaxOverTime SumOverTime CountOverTime LastOverTime PresentOverTime QuantileOverTime
   StddevOverTime StdvarOverTime HistogramQuantile HistogramFraction HistogramCount HistogramSum HistogramAvg
   Abs Ceil Floor Round Clamp ClampMin ClampMax Sgn Sqrt Exp Ln Log2 Log10 Sort SortDesc`.split(/\s+/),
);

interface Question {
  query: string;
  label: string;
  /** The matcher that chooses the objects. Its text occurs nowhere else in the query. */
  matcher: string;
}

const nodeText = (node: SyntaxNode, { query }: Question): string => query.slice(node.from, node.to);

const choosesObjects = (node: SyntaxNode, question: Question): boolean =>
  nodeText(node, question).includes(question.matcher);

const operands = (node: SyntaxNode): SyntaxNode[] => (node.getChild('FunctionCallBody') ?? node).getChildren('Expr');

const functionName = (node: SyntaxNode): string => node.getChild('FunctionIdentifier')?.firstChild?.name ?? '';

function isScalar(node: SyntaxNode): boolean {
  if (node.name === 'FunctionCall') return ['Scalar', 'Time', 'Pi'].includes(functionName(node));
  if (['ParenExpr', 'UnaryExpr', 'BinaryExpr'].includes(node.name)) return operands(node).every(isScalar);
  return node.name === 'NumberDurationLiteral';
}

function keepsLabel(aggregation: SyntaxNode, question: Question): boolean {
  const modifier = aggregation.getChild('AggregateModifier');
  const list = modifier?.getChild('GroupingLabels');
  if (!modifier || !list) return false;
  const names = [...list.getChildren('LabelName'), ...list.getChildren('QuotedLabelName')].map((name) =>
    nodeText(name, question).replace(/^["'`]|["'`]$/g, ''),
  );
  if (modifier.getChild('By')) return names.includes(question.label);
  // An escape could spell the label in another way.
  return names.every((name) => name !== question.label && !name.includes('\\'));
}

/** Series of several names can collide once a function drops the name, and one object's would fail them all. */
function selectsOneName(selector: SyntaxNode, question: Question): boolean {
  const matchers = selector.getChild('LabelMatchers')?.getChildren('UnquotedLabelMatcher') ?? [];
  const namesIt = (matcher: SyntaxNode): boolean => /^__name__\s*=\s*["'`]/.test(nodeText(matcher, question));
  return selector.getChild('Identifier') !== null || matchers.some(namesIt);
}

function treatsObjectsApart(node: SyntaxNode, question: Question): boolean {
  switch (node.name) {
    case 'AggregateExpr':
      return AGGREGATIONS.has(node.getChild('AggregateOp')?.firstChild?.name ?? '') && keepsLabel(node, question);
    case 'FunctionCall':
      return FUNCTIONS.has(functionName(node));
    case 'BinaryExpr':
      // Even a join on the label fails for every object when one of them has two series on a side.
      return !node.getChild('MatchingModifierClause') && !node.getChild('FillModifier');
    default:
      return WRAPPERS.has(node.name);
  }
}

/** Whether each series of the result has the label, and is computed from series with that same value of it alone. */
function isPerObject(node: SyntaxNode, question: Question): boolean {
  if (!choosesObjects(node, question)) return false;
  if (node.name === 'VectorSelector') return selectsOneName(node, question);
  const isFixedScalar = (operand: SyntaxNode): boolean => !choosesObjects(operand, question) && isScalar(operand);
  return (
    treatsObjectsApart(node, question) &&
    operands(node).every((operand) => isFixedScalar(operand) || isPerObject(operand, question))
  );
}

/**
 * Whether the syntax tree proves that an object's value is the same whichever other objects `matcher` lets in. Whatever
 * is not known to be safe, other dialects included, counts as dependent.
 */
export function provesIndependence(text: string, label: string, matcher: string): boolean {
  const query = blankComments(text);
  if (!text.includes(matcher)) return true;
  try {
    return isPerObject(parsePromql(query).topNode, { query, label, matcher });
  } catch (error) {
    if (error instanceof MetricError) return false;
    throw error;
  }
}
