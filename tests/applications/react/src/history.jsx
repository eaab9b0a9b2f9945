export default function History() {
  return (
    <>
      <title>History</title>
      <h1>History</h1>
      <p>Two sisters founded the company with one borrowed barge.</p>
    </>
  );
}
